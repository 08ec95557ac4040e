#pragma once

#include <filesystem>
#include <map>
#include <vector>

#include <streampca/checkpoint.hpp>

#include "input/reader.hpp"

// What the command keeps in a state file's metadata, and who may write that file.
namespace streampca::cli {

/// How far a `fit` has come.
struct Job {
  /// The flags that decide which numbers are read.
  std::map<std::string, std::string> settings;
  /// One for each input that was begun.
  std::vector<Position> positions;
  bool finished = false;
};

struct StateNotes {
  Names feature_names;
  /// Digests of the inputs that went in, by which `merge` knows a shard that it already has.
  Names sources;
  std::optional<Job> job;
};

StateNotes read_notes(const std::string& path, const Metadata& metadata);

/// Leaves other programs' entries as they are.
void write_notes(const StateNotes& notes, Metadata& metadata);

/// A model with its notes. It warns if the fit that wrote it has not finished.
struct LoadedModel {
  explicit LoadedModel(const std::string& path);

  Metadata metadata;
  Model model;
  StateNotes notes;
};

/// The sole right to write a state file, for as long as this lives or the process does.
class StateLock {
 public:
  /// Unless `may_exist`, also refuses a file that is already there.
  StateLock(const std::string& path, bool may_exist, std::string_view remedy);
  StateLock(const StateLock&) = delete;
  StateLock& operator=(const StateLock&) = delete;
  ~StateLock();

 private:
  void release();

  std::filesystem::path lock_path_;
  int descriptor_ = -1;
};

}  // namespace streampca::cli
