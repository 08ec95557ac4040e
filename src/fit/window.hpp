#pragma once

#include <mutex>
#include <vector>

#include <streampca/windowed_pca.hpp>

#include "fit/estimator.hpp"

namespace streampca::detail {

/// The closed panes, oldest first, as a queue of two stacks.
struct Panes {
  std::vector<std::shared_ptr<const Estimator>> list;
  /// So many form the front, from which panes leave. When it is empty, all the others become it.
  Index front = 0;
  std::int64_t rows = 0;
  /// How often they have.
  std::int64_t turns = 0;

  void push(Estimator pane);
  void pop();
};

struct WindowState {
  WindowOptions options;
  Estimator open;
  Panes panes = {};
};

/// Sums over panes. Each follows from the panes alone, so it is the same whenever it is made.
class PaneSums {
 public:
  PaneSums() = default;
  PaneSums(const PaneSums& other);
  PaneSums& operator=(const PaneSums&) = delete;
  ~PaneSums() = default;

  /// Lets go of the sums that hold a pane which has left.
  void keep_up_with(const Panes& panes) noexcept;
  /// Makes what is missing of the front's and the back's.
  void prepare(const Panes& panes, const Plan& plan) const;
  /// Of all the closed panes.
  [[nodiscard]] Past total(const Panes& panes, const Plan& plan) const;

 private:
  struct Sums {
    std::int64_t turns = 0;
    /// Entry i is of the front's newest i + 1 panes.
    std::vector<Past> front;
    std::optional<Past> back;
    Index back_panes = 0;
    std::optional<Past> total;
  };

  mutable std::recursive_mutex mutex_;
  mutable Sums sums_;
};

/// Every call either succeeds or changes nothing.
class Window {
 public:
  Window(const Options& options, const WindowOptions& window);
  explicit Window(WindowState state) : state_(std::move(state)) { sums_.keep_up_with(state_.panes); }

  [[nodiscard]] const WindowState& state() const { return state_; }
  [[nodiscard]] std::int64_t count() const { return state_.panes.rows + state_.open.count(); }
  [[nodiscard]] std::int64_t pane_rows() const;

  void add(const MatrixView& rows, const MatrixView* weights);
  void advance();
  void set_whitening(bool whiten) { state_.open.set_whitening(whiten); }

  [[nodiscard]] ModelData model() const;
  [[nodiscard]] Window without_raw_rows() const;

 private:
  [[nodiscard]] Plan first_plan(const MatrixView& rows) const;
  void add_across_panes(Estimator open, Batch batch);
  /// Lets the oldest panes go, as far as the rest and the open one's rows suffice.
  void trim(Panes& panes, std::int64_t open_rows) const;
  void commit(Estimator open, Panes panes);

  WindowState state_;
  PaneSums sums_;
  std::shared_ptr<BufferPool> buffers_;
};

void validate(const WindowOptions& options);

}  // namespace streampca::detail
