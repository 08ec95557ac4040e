#pragma once

#include "gaps/gap_filler.hpp"
#include "summary/summary.hpp"

namespace streampca::detail {

struct FilledBlock {
  Matrix rows;
  GapCounts gaps;
};

/// Fills gaps from the model of a summary, in the input's units.
class Imputer {
 public:
  explicit Imputer(Summary summary);

  /// Fills a block from the rows before it, or from itself where it knows a feature better than they do.
  /// In that case the feature's past in `summary` is rewritten too.
  static FilledBlock fill_block(Summary& summary, const ConstMatrixRef& rows, const Vector& weights,
                                Workspace& workspace);

  static void absorb(Summary& summary, const FilledBlock& block, const Vector& weights, MatrixRef z,
                     Workspace& workspace, bool last);

  /// Before a merge: each side infers the features that only the other has seen.
  static void exchange_unseen_features(Summary& a, Summary& b);

 private:
  /// The model of one block alone, by a few rounds of filling and refitting.
  static Imputer fit_to_block(const Summary& like, const ConstMatrixRef& rows, const Vector& weights,
                              Workspace& workspace);
  static GapFiller make_filler(Summary& summary);

  /// Fills a row from which the centre has been taken, and returns the gaps' conditional variances.
  /// The row stands for samples of this total weight.
  Vector fill_deviations(MatrixRef row, const Indices& gaps, double weight) const;
  [[nodiscard]] FilledBlock fill(const ConstMatrixRef& rows, const Vector& weights) const;
  /// Replaces what `summary` holds of these features by what this model infers from its other features.
  void rewrite(Summary& summary, const Indices& features) const;

  Vector centre_;
  Vector scale_;
  Vector variance_;
  /// The root mean square about the centre.
  Vector spread_;
  GapFiller filler_;
};

}  // namespace streampca::detail
