#include "linalg/blas_threads.hpp"

#include <pthread.h>

#include <mutex>

#include "base/parallel.hpp"

#ifdef STREAMPCA_OPENBLAS
extern "C" int openblas_get_num_threads();
extern "C" void openblas_set_num_threads(int count);
#else
namespace {
int openblas_get_num_threads() { return 1; }
void openblas_set_num_threads(int /*count*/) {}
}  // namespace
#endif

namespace streampca::detail {
namespace {

constexpr Index least_threaded_size = 640;

// The count belongs to the process, so the first holder lowers it and the last one puts it back.
std::mutex limit_mutex;
int limit_holders = 0;
int usual_threads = 1;

void set_blas_threads(int count) {
  if (usual_threads > 1) {
    openblas_set_num_threads(count);
  }
}

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): lambdas without captures cannot throw here
[[maybe_unused]] const int keeps_limit_across_fork =
    pthread_atfork([] { limit_mutex.lock(); }, [] { limit_mutex.unlock(); }, [] { limit_mutex.unlock(); });

}  // namespace

BlasThreadLimit::BlasThreadLimit(Index size) : holds_(size < least_threaded_size || works_alone()) {
  const std::scoped_lock lock(limit_mutex);
  if (holds_ && limit_holders++ == 0) {
    usual_threads = openblas_get_num_threads();
    set_blas_threads(1);
  }
}

BlasThreadLimit::~BlasThreadLimit() {
  const std::scoped_lock lock(limit_mutex);
  if (holds_ && --limit_holders == 0) {
    set_blas_threads(usual_threads);
  }
}

}  // namespace streampca::detail
