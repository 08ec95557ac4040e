#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>

namespace streampca::detail {

/// A value that the first of any number of readers computes.
template <class T>
class Lazy {
 public:
  template <class Compute>
  const T& get(Compute compute) const {
    if (!ready_.load(std::memory_order_acquire)) {
      const std::scoped_lock lock(mutex_);
      if (!value_) {
        value_.emplace(compute());
        ready_.store(true, std::memory_order_release);
      }
    }
    return *value_;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::atomic<bool> ready_ = false;
  mutable std::optional<T> value_;
};

/// A value with the means to compute it, which are let go once it has been.
template <class T>
class Deferred {
 public:
  explicit Deferred(std::function<T()> compute) : compute_(std::move(compute)) {}

  [[nodiscard]] const T& get() const {
    return value_.get([&] {
      T value = compute_();
      compute_ = nullptr;
      return value;
    });
  }

 private:
  mutable std::function<T()> compute_;
  Lazy<T> value_;
};

}  // namespace streampca::detail
