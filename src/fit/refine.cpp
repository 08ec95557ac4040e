#include <streampca/refine.hpp>

#include "base/access.hpp"
#include "base/message.hpp"
#include "fit/refiner.hpp"

namespace streampca {

using detail::Access;

namespace {

const detail::Query& query_of(const IncrementalPCA& sums) {
  const auto* product =
      std::get_if<detail::ProductState>(&Access::data(sums).state().past.summary.state().solver);
  detail::require(product != nullptr, "this Pass is empty; get one from Refinement::next_pass");
  return *product->query;
}

}  // namespace

IncrementalPCA& Pass::sums() {
  query_of(sums_);
  return sums_;
}

void Pass::merge(const Pass& other) {
  detail::require(query_of(sums_).asks_for(query_of(other.sums_).vectors),
                  "merge: these are parts of different passes");
  sums_.merge(other.sums_);
}

Refinement::Refinement(const IncrementalPCA& pca, const RefineOptions& options)
    : refiner_(std::make_unique<detail::Refiner>(Access::data(pca), options)) {}
Refinement::Refinement(Refinement&& other) noexcept = default;
Refinement& Refinement::operator=(Refinement&& other) noexcept = default;
Refinement::~Refinement() = default;

bool Refinement::done() const { return refiner_->done(); }
int Refinement::passes() const { return static_cast<int>(refiner_->state().passes); }
Pass Refinement::next_pass() const { return Access::wrap_pass(refiner_->next_pass()); }
void Refinement::take(const Pass& pass) { refiner_->take(Access::data(pass)); }
IncrementalPCA Refinement::result() const { return Access::wrap(refiner_->result()); }

IncrementalPCA fit_all(const Options& options, const MatrixView& rows, const MatrixView* weights,
                       const RefineOptions& refining) {
  detail::validate(refining);
  const detail::BufferScope scope;  // so that the passes share their memory
  if (!refining.max_passes) {
    if (auto whole = detail::Estimator::of_one_block(options, rows, weights, refining.tolerance)) {
      return Access::wrap(std::move(*whole));
    }
  }
  IncrementalPCA pca(options);
  weights != nullptr ? pca.partial_fit(rows, *weights) : pca.partial_fit(rows);
  if (const int further = refining.max_passes.value_or(detail::default_further_passes + 1) - 1;
      further > 0 && pca.n_samples_seen() > 0) {
    refine(pca, [&](Pass& pass) { weights != nullptr ? pass.add(rows, *weights) : pass.add(rows); },
           {refining.tolerance, further});
  }
  return pca;
}

Pass Access::wrap_pass(Estimator sums) {
  Pass pass;
  pass.sums_ = wrap(std::move(sums));
  return pass;
}

const detail::Estimator& Access::data(const Pass& pass) {
  query_of(pass.sums_);
  return data(pass.sums_);
}

Refinement Access::wrap(Refiner refiner) { return Refinement(std::make_unique<Refiner>(std::move(refiner))); }
const detail::Refiner& Access::data(const Refinement& refinement) { return *refinement.refiner_; }

Refinement::Refinement(std::unique_ptr<detail::Refiner> refiner) : refiner_(std::move(refiner)) {}

}  // namespace streampca
