#pragma once

#include <algorithm>
#include <functional>

#include <streampca/options.hpp>

namespace streampca::detail {

/// Less work than this, in vectorised multiply-adds, is done before a second thread could join in.
inline constexpr Index least_shared_work = 2'000'000;
/// What streaming one number through memory costs, in the same unit.
inline constexpr Index work_per_entry = 16;

constexpr Index pieces_of(Index size, Index piece) { return (size + piece - 1) / piece; }
constexpr Index round_up(Index size, Index piece) { return pieces_of(size, piece) * piece; }

/// From now on this thread shares no work, so that it takes one core and leaves the others to the caller.
void work_alone();
bool works_alone();

/// Runs the tasks on this thread and on any of the library's that are free.
void share_tasks(Index count, const std::function<void(Index)>& task);

/// Calls task(i) for each i below `count`, in any order. Tasks are cut by the data's shape alone, so the
/// number of threads never changes a bit. Of the tasks that throw, the lowest one's exception is passed on.
template <class Task>
void for_each_task(Index count, Index work, const Task& task) {
  if (count > 1 && work >= least_shared_work) {
    share_tasks(count, std::cref(task));
    return;
  }
  for (Index i = 0; i < count; ++i) {
    task(i);
  }
}

/// Calls task(first, length) for the pieces of a range, as tasks.
template <class Task>
void for_each_piece(Index size, Index piece, Index work, const Task& task) {
  for_each_task(pieces_of(size, piece), work,
                [&](Index i) { task(i * piece, std::min(piece, size - i * piece)); });
}

}  // namespace streampca::detail
