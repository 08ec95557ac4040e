#pragma once

#include <mutex>
#include <stdexcept>

#include <streampca/errors.hpp>

#include "interpreter.hpp"

namespace streampca::python {

/// A value that one thread at a time works on. Work starts and ends with the GIL held, and may release it.
/// The lock is never awaited with the GIL held.
template <class T>
class Guarded {
 public:
  explicit Guarded(T value) : value_(std::move(value)) {}

  /// For work that changes nothing but caches. A signal handler may do that in the middle of another call.
  template <class Work>
  auto read(Work work) {
    return held_by_this_thread() ? work(value_) : in_turn(work);
  }

  template <class Work>
  auto change(Work work) {
    if (held_by_this_thread()) {
      throw InvalidInput("this object cannot be changed from within one of its own calls");
    }
    return in_turn(work);
  }

  T copy() {
    return read([](const T& value) { return value; });
  }

 private:
  struct Turn {
    Guarded& owner;
    ~Turn() {
      owner.holder_ = 0;
      owner.mutex_.unlock();
    }
  };

  [[nodiscard]] bool held_by_this_thread() const {
    return holder_ == PyThread_get_thread_ident() && generation_ == process_generation();
  }

  template <class Work>
  auto in_turn(Work& work) {
    if (!mutex_.try_lock()) {
      wait_for_lock();
    }
    const Turn turn{*this};
    holder_ = PyThread_get_thread_ident();
    generation_ = process_generation();
    return work(value_);
  }

  void wait_for_lock() {
    if (generation_ != process_generation()) {
      throw std::runtime_error(
          "another thread was using this object when the process forked; give the child a copy");
    }
    while (!without_gil([&] { return mutex_.try_lock_for(poll_interval); })) {
      check_signals();
    }
  }

  std::timed_mutex mutex_;
  // Who took the lock last. The GIL guards these two.
  unsigned long holder_ = 0;
  std::uint64_t generation_ = 0;
  T value_;
};

}  // namespace streampca::python
