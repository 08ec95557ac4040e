#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include <streampca/model.hpp>

namespace streampca {

namespace detail {
class Window;
}

struct WindowOptions {
  /// The model is of at least this many of the latest rows, and at most one pane more.
  /// Unset: `advance` closes each pane, and the model is of the last `panes` closed ones and the open one.
  std::optional<std::int64_t> rows = std::nullopt;
  Index panes = 32;

  bool operator==(const WindowOptions&) const = default;
};

/// PCA of the latest rows alone. They leave a pane at a time, and nothing is ever subtracted, so they leave
/// no trace. It keeps IncrementalPCA's promises on batches, errors and threads.
class STREAMPCA_API WindowedPCA {
 public:
  explicit WindowedPCA(const Options& options = {}, const WindowOptions& window = {});
  WindowedPCA(const WindowedPCA& other);
  WindowedPCA(WindowedPCA&& other) noexcept;
  WindowedPCA& operator=(const WindowedPCA& other);
  WindowedPCA& operator=(WindowedPCA&& other) noexcept;
  ~WindowedPCA();

  /// Weights do not change how many rows the window holds.
  template <detail::AnyRows Batch>
  void partial_fit(const Batch& batch) {
    detail::with_view(batch, [&](const MatrixView& rows) { partial_fit(rows); });
  }
  template <detail::AnyRows Batch, detail::AnyRows Weights>
  void partial_fit(const Batch& batch, const Weights& weights) {
    detail::with_view(batch, [&](const MatrixView& rows) {
      detail::with_view(weights, [&](const MatrixView& row_weights) { partial_fit(rows, row_weights); });
    });
  }
  void partial_fit(const MatrixView& batch);
  void partial_fit(const MatrixView& batch, const MatrixView& weights);

  /// Closes the open pane, even if it is empty. Throws if the window counts rows.
  void advance();

  void set_whitening(bool whiten);

  /// Of the rows in the window. Throws if there are none.
  [[nodiscard]] Model model() const;
  /// See IncrementalPCA::without_raw_rows. A pane of very few rows gives them away.
  [[nodiscard]] WindowedPCA without_raw_rows() const;

  /// The rows in the window.
  [[nodiscard]] std::int64_t n_samples_seen() const;
  [[nodiscard]] Index n_features() const;
  [[nodiscard]] const Options& options() const;
  [[nodiscard]] const WindowOptions& window_options() const;

 private:
  friend struct detail::Access;
  std::unique_ptr<detail::Window> window_;
};

}  // namespace streampca
