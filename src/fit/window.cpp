#include "fit/window.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/access.hpp"
#include "base/message.hpp"

namespace streampca {
namespace detail {
namespace {

/// A pane with no more rows than this waits as it is, until a read needs it. A summary would be no smaller,
/// or would cost much more than the same rows do in a longer stream.
Index most_raw_rows(const Plan& plan) {
  return std::max(plan.block_rows, std::min<Index>(2048, (Index{1} << 22) / plan.n_features));
}

/// A pane with this many rows costs far more than its merges, so those are done as it closes.
bool is_worth_summing(const Estimator& pane) {
  return pane.count() > most_raw_rows(pane.plan()) && pane.count() >= 40 * pane.plan().rank;
}

/// A closed pane holds no more than it must.
Estimator closed(Estimator pane) {
  return pane.state().past.summary.moments().count > 0 ? Estimator(pane.folded()) : std::move(pane);
}

bool is_empty(const Past& past) { return past.summary.moments().count == 0; }

Past joined(Past earlier, Past later) {
  if (is_empty(earlier) || is_empty(later)) {
    return is_empty(later) ? std::move(earlier) : std::move(later);
  }
  earlier.merge(std::move(later));
  return earlier;
}

}  // namespace

void validate(const WindowOptions& options) {
  constexpr Index most_panes = Index{1} << 16;
  require(options.panes >= 1 && options.panes <= most_panes, "panes is ", options.panes,
          "; it must be from 1 to ", most_panes);
  require(options.rows.value_or(1) >= 1 && options.rows.value_or(1) <= std::int64_t{1} << 60,
          "the window is ", options.rows.value_or(1), " rows; it must be from 1 to 2^60");
}

void Panes::push(Estimator pane) {
  rows += list.emplace_back(std::make_shared<const Estimator>(closed(std::move(pane))))->count();
}

void Panes::pop() {
  if (front == 0) {
    front = std::ssize(list);
    ++turns;
  }
  rows -= list.front()->count();
  list.erase(list.begin());
  --front;
}

PaneSums::PaneSums(const PaneSums& other) {
  const std::scoped_lock lock(other.mutex_);
  sums_ = other.sums_;
}

void PaneSums::keep_up_with(const Panes& panes) noexcept {
  if (sums_.turns != panes.turns) {
    sums_ = {};
    sums_.turns = panes.turns;
  }
  sums_.front.erase(sums_.front.begin() + std::min(panes.front, std::ssize(sums_.front)), sums_.front.end());
  sums_.total.reset();
}

void PaneSums::prepare(const Panes& panes, const Plan& plan) const {
  const std::scoped_lock lock(mutex_);
  for (Index done = std::ssize(sums_.front); done < panes.front; ++done) {
    const Estimator& pane = *panes.list.begin()[panes.front - 1 - done];
    Past sum = done > 0 ? sums_.front.back() : Past::empty(plan);
    if (plan.options.half_life && pane.count() > 0) {  // only then does the order matter
      sum = joined(pane.folded(), std::move(sum));
    } else {
      pane.append_to(sum);
    }
    sums_.front.push_back(std::move(sum));
  }
  for (; panes.front + sums_.back_panes < std::ssize(panes.list); ++sums_.back_panes) {
    Past sum = sums_.back ? *sums_.back : Past::empty(plan);
    panes.list.begin()[panes.front + sums_.back_panes]->append_to(sum);
    sums_.back = std::move(sum);
  }
}

Past PaneSums::total(const Panes& panes, const Plan& plan) const {
  const std::scoped_lock lock(mutex_);
  if (!sums_.total) {
    prepare(panes, plan);
    sums_.total = joined(panes.front > 0 ? sums_.front.back() : Past::empty(plan),
                         sums_.back ? *sums_.back : Past::empty(plan));
  }
  return *sums_.total;
}

Window::Window(const Options& options, const WindowOptions& window) : state_{window, Estimator(options)} {
  validate(window);
}

std::int64_t Window::pane_rows() const {
  const WindowOptions& options = state_.options;
  return options.rows ? (*options.rows + options.panes - 1) / options.panes
                      : std::numeric_limits<std::int64_t>::max();
}

Plan Window::first_plan(const MatrixView& rows) const {
  Plan plan = Estimator::plan_for(state_.open.options(), rows);
  if (!plan.options.block_rows && pane_rows() <= most_raw_rows(plan)) {
    plan.block_rows = pane_rows() + 1;
  }
  return plan;
}

void Window::trim(Panes& panes, std::int64_t open_rows) const {
  const WindowOptions& options = state_.options;
  while (options.rows
             ? !panes.list.empty() && panes.rows + open_rows - panes.list.front()->count() >= *options.rows
             : std::ssize(panes.list) > options.panes) {
    panes.pop();
  }
}

void Window::add(const MatrixView& rows, const MatrixView* weights) {
  Estimator& open = state_.open;
  if (open.n_features() == 0) {
    if (rows.rows != 0) {
      const Plan plan = first_plan(rows);
      add_across_panes(Estimator(Past::empty(plan)), Estimator::batch_of(rows, weights, plan));
    }
    return;
  }
  Batch batch = Estimator::batch_of(rows, weights, open.plan());
  if (batch.end >= pane_rows() - open.count()) {
    add_across_panes(open, std::move(batch));
    return;
  }
  open.add_batch(batch);
  const std::size_t before = state_.panes.list.size();
  trim(state_.panes, open.count());
  if (state_.panes.list.size() < before) {
    sums_.keep_up_with(state_.panes);
  }
}

void Window::add_across_panes(Estimator open, Batch batch) {
  const BufferScope scope;
  Panes panes = state_.panes;
  // The caller is told of the end only once, just before the commit.
  const Input input = batch.input;
  batch.input.keep_end_quiet();
  for (batch.end = 0; batch.end < input.rows();) {
    batch.begin = batch.end;
    batch.end += std::min<std::int64_t>(input.rows() - batch.begin, pane_rows() - open.count());
    open.add_batch(batch);
    if (open.count() == pane_rows()) {
      // Panes leave at the same rows however the stream is cut, since that decides how they are summed.
      trim(panes, open.count() - 1);
      panes.push(std::exchange(open, Estimator(Past::empty(open.plan()))));
    }
    trim(panes, open.count());
  }
  input.announce(input.rows());
  buffers_ = scope.pool();
  commit(std::move(open), std::move(panes));
}

void Window::advance() {
  require(!state_.options.rows,
          "advance: this window counts rows; leave their number unset to move it by hand");
  if (state_.open.n_features() == 0) {
    return;  // a pane before the first row would only be the first to leave
  }
  const BufferScope scope;
  Panes panes = state_.panes;
  panes.push(state_.open);
  trim(panes, 0);
  commit(Estimator(Past::empty(state_.open.plan())), std::move(panes));
}

void Window::commit(Estimator open, Panes panes) {
  state_.open = std::move(open);
  state_.panes = std::move(panes);
  sums_.keep_up_with(state_.panes);
  try {
    if (!state_.panes.list.empty() && is_worth_summing(*state_.panes.list.back())) {
      sums_.prepare(state_.panes, state_.open.plan());
    }
  } catch (const std::exception&) {  // the rows are in, and the next read tries again
    return;
  }
}

ModelData Window::model() const {
  require(count() > 0, "model: there are no rows in the window");
  const BufferScope scope;
  Past all = sums_.total(state_.panes, state_.open.plan());
  state_.open.append_to(all);
  all.summary.set_whitening(state_.open.options().whiten);
  return make_model(all.summary);
}

Window Window::without_raw_rows() const {
  WindowState state{state_.options, state_.open.without_raw_rows(), state_.panes};
  for (auto& pane : state.panes.list) {
    pane = std::make_shared<const Estimator>(pane->without_raw_rows());
  }
  return Window(std::move(state));
}

WindowedPCA Access::wrap(Window window) {
  WindowedPCA pca;
  pca.window_ = std::make_unique<Window>(std::move(window));
  return pca;
}

const Window& Access::data(const WindowedPCA& pca) { return *pca.window_; }

}  // namespace detail

WindowedPCA::WindowedPCA(const Options& options, const WindowOptions& window)
    : window_(std::make_unique<detail::Window>(options, window)) {}
WindowedPCA::WindowedPCA(const WindowedPCA& other)
    : window_(std::make_unique<detail::Window>(*other.window_)) {}
WindowedPCA::WindowedPCA(WindowedPCA&& other) noexcept = default;
WindowedPCA& WindowedPCA::operator=(const WindowedPCA& other) { return *this = WindowedPCA(other); }
WindowedPCA& WindowedPCA::operator=(WindowedPCA&& other) noexcept = default;
WindowedPCA::~WindowedPCA() = default;

void WindowedPCA::partial_fit(const MatrixView& batch) { window_->add(batch, nullptr); }
void WindowedPCA::partial_fit(const MatrixView& batch, const MatrixView& weights) {
  window_->add(batch, &weights);
}
void WindowedPCA::set_whitening(bool whiten) { window_->set_whitening(whiten); }
void WindowedPCA::advance() { window_->advance(); }

Model WindowedPCA::model() const { return detail::Access::wrap(window_->model()); }
WindowedPCA WindowedPCA::without_raw_rows() const {
  return detail::Access::wrap(window_->without_raw_rows());
}
std::int64_t WindowedPCA::n_samples_seen() const { return window_->count(); }
Index WindowedPCA::n_features() const { return window_->state().open.n_features(); }
const Options& WindowedPCA::options() const { return window_->state().open.options(); }
const WindowOptions& WindowedPCA::window_options() const { return window_->state().options; }

}  // namespace streampca
