#pragma once

#include <streampca/options.hpp>

namespace streampca::detail {

/// Holds OpenBLAS to the calling thread for a decomposition of this size, unless it is large. Its threads
/// gain nothing on a small one, and would then spin for milliseconds on the cores that the library's own
/// need.
class BlasThreadLimit {
 public:
  explicit BlasThreadLimit(Index size);
  BlasThreadLimit(const BlasThreadLimit&) = delete;
  BlasThreadLimit& operator=(const BlasThreadLimit&) = delete;
  ~BlasThreadLimit();

 private:
  bool holds_;
};

}  // namespace streampca::detail
