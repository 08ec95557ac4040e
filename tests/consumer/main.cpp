// Someone else's program: it fits, saves, resumes and reads a model.

#include <sstream>
#include <streampca/streampca.hpp>

int main() {
  const Eigen::MatrixXd x = Eigen::MatrixXd::Random(3000, 2) * Eigen::MatrixXd::Random(2, 300);
  streampca::IncrementalPCA pca({.n_components = 2});
  pca.partial_fit(x.topRows(1500));
  std::stringstream checkpoint;
  streampca::save(pca, checkpoint);
  pca = streampca::load(checkpoint).pca;
  pca.partial_fit(x.bottomRows(1500));
  const auto components = pca.model().components();
  const streampca::Model model = pca.model();
  return components.rows() == 2 && model.inverse_transform(model.transform(x)).isApprox(x, 1e-9) ? 0 : 1;
}
