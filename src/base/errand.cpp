#include "base/errand.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <system_error>
#include <thread>

#include <streampca/threads.hpp>

#include "base/parallel.hpp"

namespace streampca::detail {

/// The process's queue of errands, and the threads that serve it.
class ErrandRunners {
 public:
  /// Never destroyed, as its threads may outlive `main`.
  static ErrandRunners& get() { return *instance(); }

  void hire() {
#ifndef STREAMPCA_NO_THREADS
    const std::scoped_lock lock(mutex_);
    try {
      if (threads_ < std::max(thread_count() - 1, 1)) {
        std::thread([this] { serve(); }).detach();
        ++threads_;
      }
    } catch (const std::system_error&) {  // the system has no more to give
      return;
    }
#endif
  }

  void add(Errand& errand) {
    std::unique_lock lock(mutex_);
    Errand** end = &queue_;
    while (*end != nullptr) {
      end = &(*end)->next_;
    }
    *end = &errand;
    errand.next_ = nullptr;
    errand.stage_ = Errand::Stage::queued;
    const bool is_watched = dozing_ > waiting_++;
    lock.unlock();
    if (!is_watched) {
      changed_.notify_all();
    }
  }

  void finish(Errand& errand) {
    std::unique_lock lock(mutex_);
    changed_.notify_all();
    while (errand.stage_ != Errand::Stage::idle) {
      if (errand.stage_ == Errand::Stage::queued && (threads_ == 0 || pauses_ > 0)) {
        run(errand, lock);
      } else {
        changed_.wait(lock);
      }
    }
  }

 private:
  static ErrandRunners*& instance() {
    static ErrandRunners* runners = [] {
      // A running errand may hold locks, or be inside a BLAS that is about to be shut down.
      pthread_atfork([] { get().pause(); }, [] { get().resume(); }, [] { instance() = new ErrandRunners; });
      std::atexit([] { get().pause(); });
      return new ErrandRunners;
    }();
    return runners;
  }

  void pause() {
    std::unique_lock lock(mutex_);
    ++pauses_;
    changed_.notify_all();
    changed_.wait(lock, [&] { return running_ == 0; });
  }

  void resume() {
    const std::scoped_lock lock(mutex_);
    --pauses_;
    changed_.notify_all();
  }

  void run(Errand& errand, std::unique_lock<std::mutex>& lock) {
    for (Errand** link = &queue_; *link != nullptr; link = &(*link)->next_) {
      if (*link == &errand) {
        *link = errand.next_;
        --waiting_;
        break;
      }
    }
    errand.stage_ = Errand::Stage::running;
    ++running_;
    lock.unlock();
    errand.work_(errand.subject_);
    lock.lock();
    --running_;
    errand.stage_ = Errand::Stage::idle;
    changed_.notify_all();
  }

  [[noreturn]] void serve() {
    work_alone();
#ifdef SCHED_BATCH
    const sched_param none{};
    pthread_setschedparam(pthread_self(), SCHED_BATCH, &none);  // on waking, it does not displace the caller
#endif
    for (std::unique_lock lock(mutex_);;) {
      // Waking a thread costs the caller ten times a row's work, and may cost it its core. So for a while
      // after each errand this one looks for the next by itself.
      const auto is_due = [&] { return queue_ != nullptr && pauses_ == 0; };
      ++dozing_;
      for (int nap = 0; nap < 1000 && !changed_.wait_for(lock, std::chrono::milliseconds(2), is_due); ++nap) {
      }
      --dozing_;
      changed_.wait(lock, is_due);
      run(*queue_, lock);
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  Errand* queue_ = nullptr;
  int threads_ = 0;
  int waiting_ = 0;
  int dozing_ = 0;
  int running_ = 0;
  int pauses_ = 0;
};

Errand::Errand(Work work, void* subject) : work_(work), subject_(subject) { ErrandRunners::get().hire(); }

void Errand::start() { ErrandRunners::get().add(*this); }

void Errand::wait() {
  if (stage_ != Stage::idle) {
    ErrandRunners::get().finish(*this);
  }
}

}  // namespace streampca::detail
