#include <streampca/incremental_pca.hpp>

#include "base/access.hpp"
#include "fit/estimator.hpp"

namespace streampca {

IncrementalPCA::IncrementalPCA() : IncrementalPCA(Options{}) {}
IncrementalPCA::IncrementalPCA(const Options& options)
    : estimator_(std::make_unique<detail::Estimator>(options)) {}
IncrementalPCA::IncrementalPCA(const IncrementalPCA& other)
    : estimator_(std::make_unique<detail::Estimator>(*other.estimator_)) {}
IncrementalPCA::IncrementalPCA(IncrementalPCA&& other) noexcept = default;
IncrementalPCA& IncrementalPCA::operator=(const IncrementalPCA& other) {
  return *this = IncrementalPCA(other);
}
IncrementalPCA& IncrementalPCA::operator=(IncrementalPCA&& other) noexcept = default;
IncrementalPCA::~IncrementalPCA() = default;

void IncrementalPCA::partial_fit(const MatrixView& batch) { estimator_->add(batch, nullptr); }
void IncrementalPCA::partial_fit(const MatrixView& batch, const MatrixView& weights) {
  estimator_->add(batch, &weights);
}
void IncrementalPCA::merge(const IncrementalPCA& other) { estimator_->merge(*other.estimator_); }
void IncrementalPCA::decay(double factor) { estimator_->decay(factor); }
void IncrementalPCA::set_whitening(bool whiten) { estimator_->set_whitening(whiten); }

Model IncrementalPCA::model() const { return detail::Access::wrap(estimator_->model()); }
IncrementalPCA IncrementalPCA::without_raw_rows() const {
  return detail::Access::wrap(estimator_->without_raw_rows());
}
std::int64_t IncrementalPCA::n_samples_seen() const { return estimator_->count(); }
int IncrementalPCA::n_passes() const { return estimator_->passes(); }
bool IncrementalPCA::truncates() const { return estimator_->state().past.summary.plan().rank > 0; }
Index IncrementalPCA::n_features() const { return estimator_->n_features(); }
const Options& IncrementalPCA::options() const { return estimator_->options(); }

IncrementalPCA detail::Access::wrap(Estimator estimator) {
  IncrementalPCA pca;
  *pca.estimator_ = std::move(estimator);
  return pca;
}

const detail::Estimator& detail::Access::data(const IncrementalPCA& pca) { return *pca.estimator_; }

}  // namespace streampca
