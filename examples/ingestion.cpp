// An ingestion loop: batches come in, and the model can be read at any time.

#include <iostream>
#include <streampca/streampca.hpp>

int main() {
  const Eigen::MatrixXd mixing = Eigen::MatrixXd::Random(3, 40);  // three causes behind 40 features

  streampca::IncrementalPCA pca({.n_components = 3});
  for (int i = 0; i < 100; ++i) {
    const Eigen::MatrixXd batch = Eigen::MatrixXd::Random(256, 3) * mixing;
    pca.partial_fit(batch);
  }

  const streampca::Model model = pca.model();
  std::cout << "shares: " << model.explained_variance_ratio().transpose() << '\n';
  std::cout << "scores: " << model.transform(mixing.row(0)) << '\n';
  return model.explained_variance_ratio().sum() > 0.999 ? 0 : 1;
}
