#pragma once

#include <map>
#include <vector>

#include <streampca/checkpoint.hpp>
#include <streampca/refine.hpp>

#include "formats/reader.hpp"

// What the command keeps in a state file's metadata.
namespace streampca::cli {

/// How far a `fit` has come.
struct Job {
  /// The flags that decide which numbers are read.
  std::map<std::string, std::string> settings;
  /// One for each input that was begun.
  std::vector<Position> positions;
  bool finished = false;
  /// Going on from this state would not give the unbroken result: it holds no raw rows, or its columns were
  /// guessed from an input that may have grown.
  bool must_refit = false;
  /// The flags for further passes; empty for the defaults.
  std::string refining = {};
};

/// Where learning goes on: before a last line that had no line end, and before any further pass. It shows raw
/// rows, so only a checkpoint has it.
struct Rewind {
  Position position;
  IncrementalPCA pca;
};

/// How far the further passes have come.
struct PassNotes {
  Refinement refinement;
  /// The pass under way, with a position for each input that it has begun.
  std::optional<Pass> pass = std::nullopt;
  std::vector<Position> positions = {};
};

struct StateNotes {
  Names feature_names = {};
  /// Digests of the inputs that went in, by which `merge` knows a shard that it already has.
  Names sources = {};
  std::optional<Job> job = std::nullopt;
  /// If the rows came as libsvm text: the index of the first feature.
  std::optional<std::int64_t> first_index = std::nullopt;
};

StateNotes read_notes(const std::string& path, const Metadata& metadata);
std::optional<Rewind> read_rewind(const std::string& path, const Metadata& metadata);

std::optional<PassNotes> read_passes(const std::string& path, const Metadata& metadata);
/// Leaves other programs' entries as they are.
void write_notes(const StateNotes& notes, Metadata& metadata, const Rewind* rewind = nullptr,
                 const PassNotes* passes = nullptr);

/// How far an adaptive monitor has come.
struct Bookmarks {
  std::int64_t rows = 0;
  /// In each regular file that it has read, by a digest of the file's path.
  std::map<std::string, Position> files = {};
};

Bookmarks read_bookmarks(const std::string& path, const Metadata& metadata);
void write_bookmarks(const Bookmarks& bookmarks, Metadata& metadata);

/// A model with its notes. It warns if the fit that wrote it has not finished.
struct LoadedModel {
  explicit LoadedModel(const std::string& path);

  Metadata metadata;
  Model model;
  StateNotes notes;
  /// If the file holds a frozen one.
  std::optional<Monitor> monitor;
};

}  // namespace streampca::cli
