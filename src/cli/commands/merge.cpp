#include <xxhash.h>

#include <sstream>

#include <streampca/streampca.hpp>

#include "commands/commands.hpp"
#include "failure.hpp"
#include "state_lock.hpp"
#include "state_notes.hpp"

namespace streampca::cli {
namespace {

/// Identifies a shard that another program wrote, which records no inputs.
std::string digest_of(const IncrementalPCA& pca) {
  std::ostringstream bytes;
  save(pca, bytes);
  return fmt::format("{:016x}", XXH3_64bits(bytes.view().data(), bytes.view().size()));
}

class Merger {
 public:
  void add(const std::string& path) {
    const Checkpoint shard = load(path);
    const StateNotes notes = read_notes(path, shard.metadata);
    if (notes.job && !notes.job->finished) {
      throw Failure(Exit::conflict, "{} is an unfinished fit; finish it with fit --resume first", path);
    }
    for (const std::string& source : notes.sources.empty() ? Names{digest_of(shard.pca)} : notes.sources) {
      if (const auto [owner, is_new] = owners_.emplace(source, std::pair(count_, path));
          !is_new && owner->second.first != count_) {
        throw Failure(Exit::conflict, "{} and {} hold the same shard, whose rows would count twice",
                      owner->second.second, path);
      }
      notes_.sources.push_back(source);
    }
    if (notes_.feature_names.empty()) {
      notes_.feature_names = notes.feature_names;
    } else if (!notes.feature_names.empty() && notes.feature_names != notes_.feature_names) {
      throw Failure(
          Exit::conflict,
          "{} has the features {}, but the shards before it have {}; fit each with the same --columns", path,
          list(notes.feature_names), list(notes_.feature_names));
    }
    if (notes.first_index && notes_.first_index && notes.first_index != notes_.first_index) {
      throw Failure(
          Exit::conflict,
          "{} counts features from {}, unlike the shards before it; fit each with the same --first-index",
          path, *notes.first_index);
    }
    notes_.first_index = notes.first_index ? notes.first_index : notes_.first_index;
    if (count_++ == 0) {
      pca_ = shard.pca;
      return;
    }
    try {
      pca_.merge(shard.pca);
    } catch (const InvalidInput& error) {
      throw Failure(Exit::conflict, "{}: {}", path, error.what());
    }
  }

  void save_to(const std::string& path) const {
    Metadata metadata;
    write_notes(notes_, metadata);
    save(pca_.without_raw_rows(), path, metadata);
  }

 private:
  IncrementalPCA pca_;
  StateNotes notes_;
  /// For each source, the number and name of the shard that brought it.
  std::map<std::string, std::pair<int, std::string>> owners_;
  int count_ = 0;
};

}  // namespace

void merge(const Arguments& arguments) {
  // The result holds all that its shards do, so it may take the place of one.
  const Destination destination(arguments.output, {});
  const StateLock lock(destination);
  if (!arguments.force) {
    destination.refuse_existing("--force to replace it");
  }
  Merger merger;
  for (const std::string& path : arguments.files) {
    merger.add(path);
  }
  merger.save_to(arguments.output);
}

}  // namespace streampca::cli
