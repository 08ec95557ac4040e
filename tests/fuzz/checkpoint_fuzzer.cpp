// Behind the checksum: whatever loads must then work, or fail with one of the library's errors.

#include <cstdlib>
#include <sstream>

#include <streampca/streampca.hpp>

#include "reseal.hpp"

namespace {

void use(const streampca::Model& model) {
  const Eigen::MatrixXd row = Eigen::MatrixXd::Ones(1, model.n_features());
  if (model.transform(row).hasNaN() || model.explained_variance().hasNaN()) {
    std::abort();
  }
  streampca::Monitor(model).check(row);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size < 28) {
    return 0;
  }
  std::istringstream in(reseal({reinterpret_cast<const char*>(data), size}));
  try {
    if (data[12] == 1) {
      streampca::IncrementalPCA pca = streampca::load(in).pca;
      use(pca.model());
      pca.merge(pca);
      use(pca.model());
    } else if (data[12] == 4) {
      streampca::Pass pass = streampca::load_pass(in);
      pass.merge(pass);
    } else if (data[12] == 5) {
      const streampca::Refinement refinement = streampca::load_refinement(in);
      use(refinement.result().model());
      static_cast<void>(refinement.next_pass());
    } else if (data[12] == 3) {
      streampca::AdaptiveMonitor live = streampca::load_monitor(in).monitor;
      for (int i = 0; i < 210 && live.n_features() > 0; ++i) {
        live.step(Eigen::RowVectorXd::Random(live.n_features()));
      }
    } else if (data[12] == 6) {
      streampca::Monitor monitor = streampca::load_frozen_monitor(in);
      monitor.check(Eigen::MatrixXd::Random(3, monitor.model().n_features()));
    } else {
      use(streampca::load_model(in));
    }
  } catch (const streampca::Error&) {
    return 0;
  }
  return 0;
}
