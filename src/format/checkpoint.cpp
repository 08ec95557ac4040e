#include <cerrno>
#include <fstream>

#include <streampca/atomic_file.hpp>
#include <streampca/checkpoint.hpp>

#include "base/message.hpp"
#include "format/envelope.hpp"
#include "format/objects.hpp"

namespace streampca {
namespace {

using detail::Archive;
using detail::Kind;

void serialize(Archive& archive, Metadata& metadata) {
  auto count = static_cast<std::int64_t>(metadata.size());
  archive.field(count);
  auto next = metadata.begin();
  for (std::int64_t i = 0; i < count; ++i) {
    auto [key, value] = archive.loading() ? std::pair<std::string, std::string>()
                                          : std::pair<std::string, std::string>(*next++);
    archive.fields(key, value);
    if (archive.loading()) {
      archive.check(metadata.emplace(std::move(key), std::move(value)).second, "a repeated metadata key");
    }
  }
}

constexpr Kind kind_of(const IncrementalPCA& /*pca*/) { return Kind::estimator; }
constexpr Kind kind_of(const WindowedPCA& /*pca*/) { return Kind::window; }
constexpr Kind kind_of(const Model& /*model*/) { return Kind::model; }
constexpr Kind kind_of(const AdaptiveMonitor& /*monitor*/) { return Kind::adaptive_monitor; }
constexpr Kind kind_of(const Monitor& /*monitor*/) { return Kind::monitor; }
constexpr Kind kind_of(const Pass& /*pass*/) { return Kind::pass; }
constexpr Kind kind_of(const Refinement& /*refinement*/) { return Kind::refinement; }

void require_kind(bool fits, Kind found) {
  // In the order of Kind.
  constexpr std::array contents{"an estimator (open it with load)",
                                "a frozen model (open it with load_model)",
                                "an adaptive monitor (open it with load_monitor)",
                                "a pass (open it with load_pass)",
                                "a refinement (open it with load_refinement)",
                                "a frozen monitor (open it with load_frozen_monitor)",
                                "a window (open it with load_window)"};
  if (!fits) {
    throw InvalidCheckpoint(
        detail::message("the file holds ", contents.at(static_cast<std::size_t>(found) - 1)));
  }
}

template <class T>
void write(const T& object, const detail::Sink& sink, Metadata metadata) {
  detail::write_envelope(sink, kind_of(object), [&](Archive& archive) {
    serialize(archive, metadata);
    if constexpr (std::is_same_v<T, Refinement>) {
      save_fields(archive, object);
    } else {
      serialize(archive, const_cast<T&>(object));  // a saving archive only reads
    }
  });
}

template <class T>
void write(const T& object, const std::filesystem::path& path, const Metadata& metadata) {
  AtomicFile file(path);
  write(object, detail::Sink([&](std::string_view bytes) { file.append(bytes); }), metadata);
  file.commit();
}

template <class T>
void write(const T& object, std::ostream& out, const Metadata& metadata) {
  const auto sink = [&](std::string_view bytes) {
    out.write(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  };
  errno = 0;
  bool failed = false;
  try {
    write(object, detail::Sink(sink), metadata);
    out.flush();
  } catch (const std::ios::failure&) {
    failed = true;
  }
  if (failed || !out) {
    throw IoError("cannot write the checkpoint to the stream", errno != 0 ? errno : EIO);
  }
}

template <class T>
void read(std::istream& in, T& object, Metadata& metadata) {
  detail::read_envelope(in, [&](Kind kind, Archive& archive) {
    require_kind(kind == kind_of(object), kind);
    serialize(archive, metadata);
    serialize(archive, object);
  });
}

/// Runs `read` on the file, and names the file in its errors.
template <class Read>
auto from_file(const std::filesystem::path& path, Read read) {
  std::ifstream in(path, std::ios::binary);
  if (!in) {
    throw IoError("cannot open " + path.string(), errno);
  }
  try {
    return read(in);
  } catch (const InvalidCheckpoint& error) {
    throw InvalidCheckpoint(path.string() + ": " + error.what());
  } catch (const std::ios::failure&) {
    throw IoError("cannot read " + path.string(), errno);
  }
}

}  // namespace

void save(const IncrementalPCA& pca, const std::filesystem::path& path, const Metadata& metadata) {
  write(pca, path, metadata);
}
void save(const IncrementalPCA& pca, std::ostream& out, const Metadata& metadata) {
  write(pca, out, metadata);
}

void save(const WindowedPCA& pca, const std::filesystem::path& path, const Metadata& metadata) {
  write(pca, path, metadata);
}
void save(const WindowedPCA& pca, std::ostream& out, const Metadata& metadata) { write(pca, out, metadata); }

void save(const Model& model, const std::filesystem::path& path, const Metadata& metadata) {
  write(model, path, metadata);
}
void save(const Model& model, std::ostream& out, const Metadata& metadata) { write(model, out, metadata); }

void save(const AdaptiveMonitor& monitor, const std::filesystem::path& path, const Metadata& metadata) {
  write(monitor, path, metadata);
}
void save(const AdaptiveMonitor& monitor, std::ostream& out, const Metadata& metadata) {
  write(monitor, out, metadata);
}

void save(const Monitor& monitor, const std::filesystem::path& path, const Metadata& metadata) {
  write(monitor, path, metadata);
}
void save(const Monitor& monitor, std::ostream& out, const Metadata& metadata) {
  write(monitor, out, metadata);
}

void save(const Pass& pass, std::ostream& out) { write(pass, out, {}); }
void save(const Refinement& refinement, std::ostream& out) { write(refinement, out, {}); }

Pass load_pass(std::istream& in) {
  Pass pass;
  Metadata none;
  read(in, pass, none);
  return pass;
}

Refinement load_refinement(std::istream& in) {
  std::optional<Refinement> refinement;
  detail::read_envelope(in, [&](Kind kind, Archive& archive) {
    require_kind(kind == Kind::refinement, kind);
    Metadata none;
    serialize(archive, none);
    refinement = load_refinement_fields(archive);
  });
  return std::move(refinement).value();
}

Checkpoint load(std::istream& in) {
  Checkpoint result;
  read(in, result.pca, result.metadata);
  return result;
}

WindowCheckpoint load_window(std::istream& in) {
  WindowCheckpoint result{WindowedPCA(), {}};
  read(in, result.pca, result.metadata);
  return result;
}

MonitorCheckpoint load_monitor(std::istream& in) {
  MonitorCheckpoint result;
  read(in, result.monitor, result.metadata);
  return result;
}

Monitor load_frozen_monitor(std::istream& in, Metadata* metadata) {
  Monitor monitor;
  Metadata found;
  read(in, monitor, found);
  if (metadata != nullptr) {
    *metadata = std::move(found);
  }
  return monitor;
}

AnyCheckpoint load_any(std::istream& in) {
  AnyCheckpoint result;
  detail::read_envelope(in, [&](Kind kind, Archive& archive) {
    require_kind(kind != Kind::pass && kind != Kind::refinement, kind);
    serialize(archive, result.metadata);
    if (kind == Kind::estimator) {
      result.object.emplace<IncrementalPCA>();
    } else if (kind == Kind::window) {
      result.object.emplace<WindowedPCA>();
    } else if (kind == Kind::monitor) {
      result.object.emplace<Monitor>();
    } else if (kind == Kind::adaptive_monitor) {
      result.object.emplace<AdaptiveMonitor>();
    }
    std::visit([&](auto& object) { serialize(archive, object); }, result.object);
  });
  return result;
}

Model AnyCheckpoint::model() const {
  return std::visit(
      []<class T>(const T& held) -> Model {
        if constexpr (std::is_same_v<T, Model>) {
          return held;
        } else if constexpr (std::is_same_v<T, AdaptiveMonitor>) {
          return held.estimator().model();
        } else {
          return held.model();
        }
      },
      object);
}

Model load_model(std::istream& in, Metadata* metadata) {
  AnyCheckpoint found = load_any(in);
  const Model model = found.model();
  if (metadata != nullptr) {
    *metadata = std::move(found.metadata);
  }
  return model;
}

Checkpoint load(const std::filesystem::path& path) {
  return from_file(path, [](std::istream& in) { return load(in); });
}
WindowCheckpoint load_window(const std::filesystem::path& path) {
  return from_file(path, [](std::istream& in) { return load_window(in); });
}
MonitorCheckpoint load_monitor(const std::filesystem::path& path) {
  return from_file(path, [](std::istream& in) { return load_monitor(in); });
}
Monitor load_frozen_monitor(const std::filesystem::path& path, Metadata* metadata) {
  return from_file(path, [&](std::istream& in) { return load_frozen_monitor(in, metadata); });
}
AnyCheckpoint load_any(const std::filesystem::path& path) {
  return from_file(path, [](std::istream& in) { return load_any(in); });
}
Model load_model(const std::filesystem::path& path, Metadata* metadata) {
  return from_file(path, [&](std::istream& in) { return load_model(in, metadata); });
}

}  // namespace streampca
