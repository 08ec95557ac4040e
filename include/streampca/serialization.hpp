#pragma once

#include <algorithm>
#include <boost/serialization/binary_object.hpp>
#include <boost/serialization/level.hpp>
#include <boost/serialization/nvp.hpp>
#include <boost/serialization/tracking.hpp>
#include <concepts>
#include <cstdint>
#include <sstream>
#include <string>
#include <utility>

#include <streampca/checkpoint.hpp>
#include <streampca/refine.hpp>

// Puts the library's objects inside the caller's binary, text or XML Boost archive. Each travels as its
// checkpoint bytes, so it comes back exactly and is checked on the way in.
namespace streampca {

namespace detail {

template <class T>
concept Archivable =
    std::same_as<T, IncrementalPCA> || std::same_as<T, WindowedPCA> || std::same_as<T, Model> ||
    std::same_as<T, Monitor> || std::same_as<T, AdaptiveMonitor> || std::same_as<T, Pass>;

inline void restore(std::istream& in, IncrementalPCA& pca) { pca = load(in).pca; }
inline void restore(std::istream& in, WindowedPCA& pca) { pca = load_window(in).pca; }
inline void restore(std::istream& in, Pass& pass) { pass = load_pass(in); }
inline void restore(std::istream& in, Model& model) { model = load_model(in); }
inline void restore(std::istream& in, Monitor& monitor) { monitor = load_frozen_monitor(in); }
inline void restore(std::istream& in, AdaptiveMonitor& monitor) { monitor = load_monitor(in).monitor; }

/// In pieces, so that a damaged length runs into the archive's end rather than a huge allocation.
template <class Archive>
void transfer_bytes(Archive& archive, std::string& bytes) {
  constexpr std::uint64_t piece_size = 1U << 22U;
  std::uint64_t size = bytes.size();
  archive& boost::serialization::make_nvp("size", size);
  for (std::uint64_t done = 0; done < size; done += piece_size) {
    const std::uint64_t count = std::min(piece_size, size - done);
    bytes.resize(std::max<std::uint64_t>(bytes.size(), done + count));
    auto piece = boost::serialization::make_binary_object(&bytes[done], count);
    archive& boost::serialization::make_nvp("bytes", piece);
  }
}

}  // namespace detail

template <class Archive, detail::Archivable T>
void serialize(Archive& archive, T& object, unsigned /*version*/) {
  std::string bytes;
  if constexpr (Archive::is_saving::value) {
    std::ostringstream out;
    streampca::save(object, out);
    bytes = std::move(out).str();
  }
  detail::transfer_bytes(archive, bytes);
  if constexpr (Archive::is_loading::value) {
    std::istringstream in(std::move(bytes));
    detail::restore(in, object);
  }
}

}  // namespace streampca

// With tracking, a second save of one object into an archive would store only a reference to the first.
BOOST_CLASS_TRACKING(streampca::IncrementalPCA, boost::serialization::track_never)
BOOST_CLASS_TRACKING(streampca::WindowedPCA, boost::serialization::track_never)
BOOST_CLASS_TRACKING(streampca::Pass, boost::serialization::track_never)
BOOST_CLASS_TRACKING(streampca::Model, boost::serialization::track_never)
BOOST_CLASS_TRACKING(streampca::Monitor, boost::serialization::track_never)
BOOST_CLASS_TRACKING(streampca::AdaptiveMonitor, boost::serialization::track_never)
