#include "state_notes.hpp"

#include <nlohmann/json.hpp>
#include <sstream>

#include <streampca/errors.hpp>

#include "failure.hpp"

namespace streampca::cli {

// A field that an older release did not write keeps its default.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Position, offset, digest, line, mid_line, decimal)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Job, settings, positions, finished, must_refit, refining)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Bookmarks, rows, files)

namespace {

constexpr const char* sources_key = "streampca.sources";
constexpr const char* counts_from_one_key = "streampca.counts_from_one";
constexpr const char* job_key = "streampca.job";
constexpr const char* rewind_position_key = "streampca.rewind_position";
constexpr const char* rewind_state_key = "streampca.rewind_state";
constexpr const char* refinement_key = "streampca.refinement";
constexpr const char* bookmarks_key = "streampca.bookmarks";
constexpr const char* pass_key = "streampca.pass";
constexpr const char* pass_positions_key = "streampca.pass_positions";

template <class T>
std::string saved_bytes(const T& object) {
  std::ostringstream bytes;
  save(object, bytes);
  return std::move(bytes).str();
}

template <class T>
std::optional<T> entry(const std::string& path, const Metadata& metadata, const char* key) try {
  const auto found = metadata.find(key);
  return found == metadata.end() ? std::nullopt
                                 : std::optional(nlohmann::json::parse(found->second).get<T>());
} catch (const nlohmann::json::exception& error) {
  throw Failure(Exit::bad_state, "{}: its metadata is not as this command writes it: {}", path, error.what());
}

}  // namespace

StateNotes read_notes(const std::string& path, const Metadata& metadata) try {
  const std::optional<bool> first = entry<bool>(path, metadata, counts_from_one_key);
  return {feature_names(metadata), entry<Names>(path, metadata, sources_key).value_or(Names{}),
          entry<Job>(path, metadata, job_key),
          first ? std::optional<std::int64_t>(*first ? 1 : 0) : std::nullopt};
} catch (const InvalidCheckpoint& error) {
  throw Failure(Exit::bad_state, "{}: {}", path, error.what());
}

std::optional<Rewind> read_rewind(const std::string& path, const Metadata& metadata) {
  const auto position = entry<Position>(path, metadata, rewind_position_key);
  if (!position || !metadata.contains(rewind_state_key)) {
    return std::nullopt;
  }
  std::istringstream bytes(metadata.at(rewind_state_key));
  return Rewind{*position, load(bytes).pca};
}

std::optional<PassNotes> read_passes(const std::string& path, const Metadata& metadata) {
  if (!metadata.contains(refinement_key)) {
    return std::nullopt;
  }
  std::istringstream bytes(metadata.at(refinement_key));
  PassNotes notes{load_refinement(bytes)};
  if (const auto positions = entry<std::vector<Position>>(path, metadata, pass_positions_key);
      positions && metadata.contains(pass_key)) {
    bytes = std::istringstream(metadata.at(pass_key));
    notes.pass = load_pass(bytes);
    notes.positions = *positions;
  }
  return notes;
}

void write_notes(const StateNotes& notes, Metadata& metadata, const Rewind* rewind, const PassNotes* passes) {
  for (const char* key : {sources_key, counts_from_one_key, job_key, rewind_position_key, rewind_state_key,
                          refinement_key, pass_key, pass_positions_key}) {
    metadata.erase(key);
  }
  set_feature_names(metadata, notes.feature_names);
  if (!notes.sources.empty()) {
    metadata[sources_key] = nlohmann::json(notes.sources).dump();
  }
  if (notes.first_index) {
    metadata[counts_from_one_key] = nlohmann::json(*notes.first_index == 1).dump();
  }
  if (notes.job) {
    metadata[job_key] = nlohmann::json(*notes.job).dump();
  }
  if (rewind != nullptr) {
    metadata[rewind_position_key] = nlohmann::json(rewind->position).dump();
    metadata[rewind_state_key] = saved_bytes(rewind->pca);
  }
  if (passes != nullptr) {
    metadata[refinement_key] = saved_bytes(passes->refinement);
  }
  if (passes != nullptr && passes->pass) {
    metadata[pass_key] = saved_bytes(*passes->pass);
    metadata[pass_positions_key] = nlohmann::json(passes->positions).dump();
  }
}

Bookmarks read_bookmarks(const std::string& path, const Metadata& metadata) {
  return entry<Bookmarks>(path, metadata, bookmarks_key).value_or(Bookmarks{});
}

void write_bookmarks(const Bookmarks& bookmarks, Metadata& metadata) {
  metadata[bookmarks_key] = nlohmann::json(bookmarks).dump();
}

LoadedModel::LoadedModel(const std::string& path) {
  AnyCheckpoint found = load_any(path);
  model = found.model();
  metadata = std::move(found.metadata);
  notes = read_notes(path, metadata);
  if (auto* frozen = std::get_if<Monitor>(&found.object)) {
    monitor = std::move(*frozen);
  }
  if (!notes.feature_names.empty() && std::ssize(notes.feature_names) != model.n_features()) {
    throw Failure(Exit::bad_state, "{}: it has {} names for {} features", path, notes.feature_names.size(),
                  model.n_features());
  }
  if (notes.job && !notes.job->finished) {
    tell(fmt::format("streampca: {} is an unfinished fit of {} rows", path, model.n_samples_seen()));
  }
}

}  // namespace streampca::cli
