#pragma once

#include <memory>

#include <streampca/options.hpp>

namespace streampca::detail {

/// Uninitialised memory, aligned for any vector. Within a BufferScope it is reused, since fresh pages would
/// cost as much as the work on them.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(Index bytes);
  Buffer(Buffer&& other) noexcept = default;
  Buffer& operator=(Buffer&& other) noexcept;
  ~Buffer();

  template <class T>
  static Buffer of(Index count) {
    return Buffer(count * Index{sizeof(T)});
  }

  template <class T>
  [[nodiscard]] T* as() const {
    return static_cast<T*>(memory_.get());
  }
  [[nodiscard]] Index bytes() const { return memory_ ? bytes_ : 0; }

 private:
  friend class BufferPool;
  struct Free {
    void operator()(void* memory) const;
  };
  using Memory = std::unique_ptr<void, Free>;

  Memory memory_;
  Index bytes_ = 0;
};

class BufferPool;

/// While this lives, buffers come from and return to the calling thread's pool. All estimators share that
/// pool, and it lasts as long as one of them holds on to it.
class BufferScope {
 public:
  BufferScope();
  BufferScope(const BufferScope&) = delete;
  BufferScope& operator=(const BufferScope&) = delete;
  ~BufferScope();

  [[nodiscard]] const std::shared_ptr<BufferPool>& pool() const { return pool_; }

 private:
  std::shared_ptr<BufferPool> pool_;
  BufferPool* outer_;
};

/// Frees the pool's buffers, ahead of an allocation that would otherwise come on top of them.
void release_idle_buffers();

inline constexpr Index thread_scratch_bytes = Index{384} * 1024;
/// Memory for a kernel that calls nothing else. A thread's first call allocates it.
void* scratch_of_this_thread();

/// Asks that `size` bytes, all about to be written, be backed by huge pages: far fewer faults.
void prefer_huge_pages(void* start, Index size);

}  // namespace streampca::detail
