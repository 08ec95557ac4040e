#pragma once

#include <memory>
#include <mutex>

#include "model/model_data.hpp"
#include "rows/block.hpp"
#include "summary/summary.hpp"

namespace streampca::detail {

/// A summary and the rows that wait to join it. Every call either succeeds or changes nothing.
class Estimator {
 public:
  explicit Estimator(const Options& options);

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] Index n_features() const { return plan_.n_features; }
  [[nodiscard]] std::int64_t count() const { return summary_.moments().count + pending_.size(); }

  void add(const MatrixView& batch, const MatrixView* weights);
  void merge(const Estimator& other);
  void dissolve_rows();
  [[nodiscard]] ModelData model() const;

  void transfer(Archive& archive);

 private:
  /// Memory that is reused from block to block. It holds no state, so a copy starts empty.
  struct Scratch {
    Scratch() = default;
    Scratch(const Scratch& /*other*/) {}
    Scratch(Scratch&&) noexcept = default;
    Scratch& operator=(const Scratch&) = delete;
    Scratch& operator=(Scratch&&) noexcept = default;
    ~Scratch() = default;

    Summary summary;
    std::optional<Block> block;
    Workspace workspace;
    /// Held by a const call that borrows the memory. Any other const call meanwhile brings its own.
    std::unique_ptr<std::mutex> on_loan = std::make_unique<std::mutex>();
  };

  void start(const Plan& plan);
  void add_rows(const MatrixView& batch, const MatrixView* weights);
  void close_blocks(const Input& input, const MatrixView* weights, Index next);
  /// A copy of the summary that includes the pending rows.
  [[nodiscard]] Summary folded(bool last) const;

  Options options_;
  Plan plan_;
  Summary summary_;
  Block pending_;
  mutable Scratch scratch_;
};

}  // namespace streampca::detail
