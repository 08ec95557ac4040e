#include "base/buffer.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <new>
#include <utility>

namespace streampca::detail {

/// The buffers that were released last, newest first.
class BufferPool {
 public:
  Buffer::Memory take(Index bytes) {
    const auto found =
        std::ranges::find_if(idle_, [&](const Idle& idle) { return idle.memory && idle.bytes == bytes; });
    if (found == idle_.end()) {
      return nullptr;
    }
    std::rotate(found, found + 1, idle_.end());
    return std::move(idle_.back().memory);
  }

  void give(Buffer::Memory memory, Index bytes) {
    std::rotate(idle_.begin(), idle_.end() - 1, idle_.end());
    idle_.front() = {std::move(memory), bytes};
  }

 private:
  struct Idle {
    Buffer::Memory memory;
    Index bytes = 0;
  };
  std::array<Idle, 6> idle_;
};

namespace {

constexpr std::align_val_t alignment{64};

thread_local BufferPool* active_pool = nullptr;
/// The destructor of a static object may call the library after this thread's own objects are gone.
thread_local bool thread_is_ending = false;

std::shared_ptr<BufferPool> pool_of_this_thread() {
  struct Link : std::weak_ptr<BufferPool> {
    ~Link() { thread_is_ending = true; }
  };
  if (thread_is_ending) {
    return nullptr;
  }
  thread_local Link link;
  std::shared_ptr<BufferPool> pool = link.lock();
  if (!pool) {
    link.weak_ptr::operator=(pool = std::make_shared<BufferPool>());
  }
  return pool;
}

}  // namespace

Buffer::Buffer(Index bytes)
    : memory_(active_pool != nullptr ? active_pool->take(bytes) : nullptr), bytes_(bytes) {
  if (!memory_ && bytes > 0) {
    memory_.reset(::operator new(static_cast<std::size_t>(bytes), alignment));
    prefer_huge_pages(memory_.get(), bytes);
  }
}

Buffer& Buffer::operator=(Buffer&& other) noexcept {
  Buffer previous(std::move(other));
  std::swap(memory_, previous.memory_);
  std::swap(bytes_, previous.bytes_);
  return *this;
}

Buffer::~Buffer() {
  if (memory_ && active_pool != nullptr) {
    active_pool->give(std::move(memory_), bytes_);
  }
}

void Buffer::Free::operator()(void* memory) const { ::operator delete(memory, alignment); }

BufferScope::BufferScope() : pool_(pool_of_this_thread()), outer_(std::exchange(active_pool, pool_.get())) {}
BufferScope::~BufferScope() { active_pool = outer_; }

void release_idle_buffers() {
  if (active_pool != nullptr) {
    *active_pool = {};
  }
}

void* scratch_of_this_thread() {
  // A key's destructor, unlike a thread_local's, does not run before those of static objects.
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    pthread_key_create(&made, [](void* memory) { ::operator delete(memory, alignment); });
    return made;
  }();
  void* memory = pthread_getspecific(key);
  if (memory == nullptr) {
    pthread_setspecific(key, memory = ::operator new(thread_scratch_bytes, alignment));
  }
  return memory;
}

void prefer_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] Index size) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t huge_page = std::size_t{1} << 21U;
  auto bytes = static_cast<std::size_t>(size);
  if (std::align(huge_page, huge_page, start, bytes) != nullptr) {
    ::madvise(start, bytes - bytes % huge_page, MADV_HUGEPAGE);  // only a hint: failure is harmless
  }
#endif
}

}  // namespace streampca::detail
