#pragma once

#include <atomic>
#include <cstdint>

namespace streampca::detail {

class ErrandRunners;

/// Work that is done on one of the library's threads, between `start` and the return of `wait`. Neither call
/// allocates. Where there is no such thread, as after a fork, `wait` does the work itself.
class Errand {
 public:
  using Work = void (*)(void* subject) noexcept;

  /// May start a thread.
  Errand(Work work, void* subject);
  Errand(const Errand&) = delete;
  Errand& operator=(const Errand&) = delete;
  ~Errand() { wait(); }

  /// It must not be under way.
  void start();
  /// Any number of threads may wait at once.
  void wait();

 private:
  friend class ErrandRunners;
  enum class Stage : std::uint8_t { idle, queued, running };

  Work work_;
  void* subject_;
  std::atomic<Stage> stage_ = Stage::idle;
  Errand* next_ = nullptr;
};

}  // namespace streampca::detail
