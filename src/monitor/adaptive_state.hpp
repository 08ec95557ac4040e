#pragma once

#include <memory>
#include <optional>

#include "base/errand.hpp"
#include "monitor/tutor.hpp"

namespace streampca::detail {

/// What the errand works on.
struct Homework {
  Tutor tutor;
  Lesson lesson = {};
  /// The rules in force when the lesson was handed over. The last reference to old rules is dropped here, so
  /// that their memory is not freed within a step.
  Rules current = {};
  std::optional<Edition> edition = std::nullopt;
  /// The edition has taken effect, and now holds what it replaced.
  bool is_collected = true;
};

/// Homework with its errand. Any access waits until that is done.
class Study {
 public:
  explicit Study(Homework homework) : homework_(std::move(homework)), errand_(work, &homework_) {}

  Homework& done() {
    errand_.wait();
    return homework_;
  }
  void start() { errand_.start(); }

 private:
  static void work(void* subject) noexcept;

  Homework homework_;
  Errand errand_;
};

/// A pointer that copies what it points to.
struct StudyHandle : std::unique_ptr<Study> {
  StudyHandle() = default;
  explicit StudyHandle(Homework homework) : unique_ptr(std::make_unique<Study>(std::move(homework))) {}
  StudyHandle(const StudyHandle& other)
      : unique_ptr(other ? std::make_unique<Study>(other->done()) : nullptr) {}
  StudyHandle(StudyHandle&&) noexcept = default;
  StudyHandle& operator=(const StudyHandle&) = delete;
  StudyHandle& operator=(StudyHandle&&) noexcept = default;
  ~StudyHandle() = default;
};

struct AdaptiveCounters {
  /// Quiet rows still to pass before learning goes on.
  Index hold = 0;
  /// Rows that were learned, and rows since the last of them.
  Index learned = 0;
  Index unlearned = 0;
  /// Rows of the present lesson that the tutor has been given already.
  Index early = 0;
  /// Rows until the homework is collected; 0 if there is none.
  Index due = 0;
};

/// The scoring half of an adaptive monitor, which only the caller's thread touches.
struct AdaptiveState {
  /// As the caller gave them.
  Options options;
  AdaptiveOptions adaptive;
  /// It has no sensors until the first row, and no rules until the first warm-up is over.
  Monitor monitor = {};
  bool warming_up = true;
  AdaptiveCounters counters = {};
  /// As the monitor's track, but with frozen sensors left out. It decides what is learned while there are
  /// any.
  Track working = {};
  bool is_split = false;
  Vector drift = {};
  Lesson lesson = {};
  /// Null until the first row.
  StudyHandle study = {};

  /// Room, which is no part of the state.
  Vector row = {};

  /// Makes room for rows of this width, and starts to learn them with `learner`, or afresh.
  void begin(Index width, std::optional<IncrementalPCA> learner = std::nullopt);
  [[nodiscard]] double half_life() const;
};

/// Throws InvalidInput for options that no monitor can work with.
void validate(const Options& options, const AdaptiveOptions& adaptive);

}  // namespace streampca::detail
