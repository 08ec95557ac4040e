#include "state.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <nlohmann/json.hpp>

#include <streampca/errors.hpp>

#include "failure.hpp"

namespace streampca::cli {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Position, offset, digest, line, mid_line)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Job, settings, positions, finished)

namespace {

constexpr const char* names_key = "streampca.feature_names";
constexpr const char* sources_key = "streampca.sources";
constexpr const char* job_key = "streampca.job";

template <class T>
std::optional<T> entry(const Metadata& metadata, const char* key) {
  const auto found = metadata.find(key);
  return found == metadata.end() ? std::nullopt
                                 : std::optional(nlohmann::json::parse(found->second).get<T>());
}

}  // namespace

StateNotes read_notes(const std::string& path, const Metadata& metadata) {
  try {
    return {entry<Names>(metadata, names_key).value_or(Names{}),
            entry<Names>(metadata, sources_key).value_or(Names{}), entry<Job>(metadata, job_key)};
  } catch (const nlohmann::json::exception& error) {
    throw Failure(Exit::bad_state, "{}: its metadata is not as this command writes it: {}", path,
                  error.what());
  }
}

void write_notes(const StateNotes& notes, Metadata& metadata) {
  const auto set = [&](const char* key, bool present, const nlohmann::json& value) {
    metadata.erase(key);
    if (present) {
      metadata[key] = value.dump();
    }
  };
  set(names_key, !notes.feature_names.empty(), notes.feature_names);
  set(sources_key, !notes.sources.empty(), notes.sources);
  set(job_key, notes.job.has_value(), notes.job.value_or(Job{}));
}

LoadedModel::LoadedModel(const std::string& path)
    : model(load_model(path, &metadata)), notes(read_notes(path, metadata)) {
  if (!notes.feature_names.empty() && std::ssize(notes.feature_names) != model.n_features()) {
    throw Failure(Exit::bad_state, "{}: it has {} names for {} features", path, notes.feature_names.size(),
                  model.n_features());
  }
  if (notes.job && !notes.job->finished) {
    fmt::print(stderr, "streampca: {} is an unfinished fit of {} rows\n", path, model.n_samples_seen());
  }
}

StateLock::StateLock(const std::string& path, bool may_exist, std::string_view remedy)
    : lock_path_(std::filesystem::weakly_canonical(path) += ".lock") {  // saving replaces the state itself
  for (struct stat status{}; descriptor_ < 0;) {
    const int descriptor = ::open(lock_path_.c_str(), O_RDONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (descriptor < 0) {
      throw IoError("cannot write " + path, errno);
    }
    if (::flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      ::close(descriptor);
      throw Failure(Exit::conflict, "{} is in use by another job", path);
    }
    if (::fstat(descriptor, &status) == 0 && status.st_nlink == 0) {  // its last owner has just removed it
      ::close(descriptor);
    } else {
      descriptor_ = descriptor;
    }
  }
  if (std::error_code absent; !may_exist && std::filesystem::exists(path, absent)) {
    release();
    throw Failure(Exit::conflict, "{} already exists; give {}", path, remedy);
  }
}

StateLock::~StateLock() { release(); }

void StateLock::release() {
  if (struct stat status{}; ::fstat(descriptor_, &status) == 0 && status.st_size == 0) {  // else not ours
    ::unlink(lock_path_.c_str());
  }
  ::close(descriptor_);
}

}  // namespace streampca::cli
