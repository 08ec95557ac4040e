// Not OpenMP: GNU's hangs in a child that is forked after a parallel region, and Python's users fork.

#include "base/parallel.hpp"

#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <limits>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>

#include <streampca/threads.hpp>

namespace streampca {
namespace {

#ifdef STREAMPCA_NO_THREADS
constexpr int most_threads = 1;
#else
constexpr int most_threads = 256;
#endif

int usable_cores() {
#ifdef CPU_COUNT
  if (cpu_set_t cores; sched_getaffinity(0, sizeof cores, &cores) == 0) {
    return CPU_COUNT(&cores);
  }
#endif
  return static_cast<int>(std::thread::hardware_concurrency());
}

int default_thread_count() {
  for (const char* name : {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"}) {
    const char* text = std::getenv(name);
    if (const long count = text != nullptr ? std::strtol(text, nullptr, 10) : 0; count > 0) {
      return static_cast<int>(std::min<long>(count, std::numeric_limits<int>::max()));
    }
  }
  constexpr int most_by_default = 16;  // a block has too few tasks for more
  return std::min(usable_cores(), most_by_default);
}

std::atomic<int> chosen_thread_count = 0;
thread_local bool is_alone = false;

class Job {
 public:
  Job(Index count, const std::function<void(Index)>& task) : count_(count), failed_(count), task_(task) {}

  void work() {
    for (Index i = next_++; i < count_; i = next_++) {
      try {
        task_(i);
      } catch (...) {
        next_ = count_;
        const std::scoped_lock lock(mutex_);
        if (i < failed_) {
          failed_ = i;
          error_ = std::current_exception();
        }
      }
    }
  }

  void rethrow() const {
    if (error_) {
      std::rethrow_exception(error_);
    }
  }

 private:
  Index count_;
  Index failed_;
  const std::function<void(Index)>& task_;
  std::atomic<Index> next_ = 0;
  std::mutex mutex_;
  std::exception_ptr error_;
};

/// Threads that help one caller at a time. The caller never waits for one that has not begun.
class Helpers {
 public:
  /// Helpers stay out while callers of their own keep the cores busy, as under Dask.
  void run(Job& job) {
    const bool alone = ++callers_ == 1;
    if (alone) {
      offer(job);
    }
    job.work();
    if (alone) {
      withdraw();
    }
    --callers_;
  }

 private:
  void offer(Job& job) {
    std::unique_lock lock(mutex_);
    seats_ = thread_count() - 1;
    try {
      for (; started_ < seats_; ++started_) {
        std::thread([this] { serve(); }).detach();
      }
    } catch (const std::system_error&) {  // the system has no more to give
      seats_ = started_;
    }
    job_ = &job;
    ++offers_;
    lock.unlock();
    wake_.notify_all();
  }

  void withdraw() {
    {
      const std::scoped_lock lock(mutex_);
      job_ = nullptr;
    }
    while (working_ > 0) {
      std::this_thread::yield();
    }
  }

  [[noreturn]] void serve() {
    // The next product usually follows at once, and waking from sleep would take longer than it does.
    constexpr std::chrono::microseconds patience{500};
    for (std::uint64_t seen = 0;;) {
      const auto tired = std::chrono::steady_clock::now() + patience;
      while (offers_ == seen && std::chrono::steady_clock::now() < tired) {
        std::this_thread::yield();
      }
      std::unique_lock lock(mutex_);
      wake_.wait(lock, [&] { return offers_ != seen; });
      seen = offers_;
      if (Job* job = job_; job != nullptr && seats_-- > 0) {
        ++working_;
        lock.unlock();
        job->work();
        --working_;
      }
    }
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  Job* job_ = nullptr;
  int started_ = 0;
  int seats_ = 0;
  std::atomic<std::uint64_t> offers_ = 0;
  std::atomic<int> working_ = 0;
  std::atomic<int> callers_ = 0;
};

/// Never destroyed, as its threads may outlive `main`. A forked child has none of them, and starts afresh.
std::atomic<Helpers*> process_helpers = nullptr;
[[maybe_unused]] const int forgets_on_fork =
    pthread_atfork(nullptr, nullptr, [] { process_helpers = nullptr; });

Helpers& helpers() {
  Helpers* existing = process_helpers;
  if (existing != nullptr) {
    return *existing;
  }
  auto fresh = std::make_unique<Helpers>();
  return process_helpers.compare_exchange_strong(existing, fresh.get()) ? *fresh.release() : *existing;
}

}  // namespace

int thread_count() {
  if (chosen_thread_count == 0) {
    set_thread_count(0);
  }
  return chosen_thread_count;
}

void set_thread_count(int count) {
  chosen_thread_count = std::clamp(count > 0 ? count : default_thread_count(), 1, most_threads);
}

void detail::work_alone() { is_alone = true; }
bool detail::works_alone() { return is_alone; }

void detail::share_tasks(Index count, const std::function<void(Index)>& task) {
  Job job(count, task);
  thread_count() > 1 && !is_alone ? helpers().run(job) : job.work();
  job.rethrow();
}

}  // namespace streampca
