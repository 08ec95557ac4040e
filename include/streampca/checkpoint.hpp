#pragma once

#include <filesystem>
#include <iosfwd>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include <streampca/adaptive_monitor.hpp>
#include <streampca/incremental_pca.hpp>
#include <streampca/model.hpp>
#include <streampca/windowed_pca.hpp>

// Saving to a path replaces the file atomically and durably. Loading gives the whole object or throws.
// A stream holds one checkpoint and is read to its end.
namespace streampca {

/// The caller's notes, such as a position in the input, saved atomically with the object.
using Metadata = std::map<std::string, std::string>;

/// The features' names, where Python and the command keep them too. Empty if there are none.
STREAMPCA_API std::vector<std::string> feature_names(const Metadata& metadata);
STREAMPCA_API void set_feature_names(Metadata& metadata, const std::vector<std::string>& names);

struct Checkpoint {
  IncrementalPCA pca;
  Metadata metadata;
};

struct WindowCheckpoint {
  WindowedPCA pca;
  Metadata metadata;
};

struct MonitorCheckpoint {
  AdaptiveMonitor monitor;
  Metadata metadata;
};

/// Everything needed to resume, which includes up to one block of raw rows.
STREAMPCA_API void save(const IncrementalPCA& pca, const std::filesystem::path& path,
                        const Metadata& metadata = {});
STREAMPCA_API void save(const IncrementalPCA& pca, std::ostream& out, const Metadata& metadata = {});
STREAMPCA_API Checkpoint load(const std::filesystem::path& path);
STREAMPCA_API Checkpoint load(std::istream& in);

/// That may include all the window's raw rows.
STREAMPCA_API void save(const WindowedPCA& pca, const std::filesystem::path& path,
                        const Metadata& metadata = {});
STREAMPCA_API void save(const WindowedPCA& pca, std::ostream& out, const Metadata& metadata = {});
STREAMPCA_API WindowCheckpoint load_window(const std::filesystem::path& path);
STREAMPCA_API WindowCheckpoint load_window(std::istream& in);

/// A frozen model: small, with no raw rows.
STREAMPCA_API void save(const Model& model, const std::filesystem::path& path, const Metadata& metadata = {});
STREAMPCA_API void save(const Model& model, std::ostream& out, const Metadata& metadata = {});
/// The model in a file of any kind. The file's metadata goes to `metadata`, if given.
STREAMPCA_API Model load_model(const std::filesystem::path& path, Metadata* metadata = nullptr);
STREAMPCA_API Model load_model(std::istream& in, Metadata* metadata = nullptr);

STREAMPCA_API void save(const AdaptiveMonitor& monitor, const std::filesystem::path& path,
                        const Metadata& metadata = {});
STREAMPCA_API void save(const AdaptiveMonitor& monitor, std::ostream& out, const Metadata& metadata = {});
STREAMPCA_API MonitorCheckpoint load_monitor(const std::filesystem::path& path);
STREAMPCA_API MonitorCheckpoint load_monitor(std::istream& in);

/// With its limits, and what it remembers of the last rows.
STREAMPCA_API void save(const Monitor& monitor, const std::filesystem::path& path,
                        const Metadata& metadata = {});
STREAMPCA_API void save(const Monitor& monitor, std::ostream& out, const Metadata& metadata = {});
STREAMPCA_API Monitor load_frozen_monitor(const std::filesystem::path& path, Metadata* metadata = nullptr);
STREAMPCA_API Monitor load_frozen_monitor(std::istream& in, Metadata* metadata = nullptr);

/// Whatever a file holds.
struct AnyCheckpoint {
  std::variant<Model, IncrementalPCA, WindowedPCA, Monitor, AdaptiveMonitor> object;
  Metadata metadata;

  /// The model of all that the object has learned.
  [[nodiscard]] STREAMPCA_API Model model() const;
};

STREAMPCA_API AnyCheckpoint load_any(const std::filesystem::path& path);
STREAMPCA_API AnyCheckpoint load_any(std::istream& in);

}  // namespace streampca
