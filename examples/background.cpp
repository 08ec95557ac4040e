// Takes the background out of video frames by Brand's rank-one update, and finds a square that moves.

#include <iostream>
#include <streampca/streampca.hpp>

namespace {

constexpr int width = 160;
constexpr int height = 120;
constexpr int side = 8;

/// A still scene under a light that changes, with a bright square whose left edge is at `left`.
Eigen::RowVectorXd film(int time, int left) {
  Eigen::MatrixXd frame = Eigen::MatrixXd::NullaryExpr(height, width, [&](Eigen::Index y, Eigen::Index x) {
    const double light = 1 + 0.3 * std::sin(0.05 * time) * static_cast<double>(x) / width;
    return light * static_cast<double>(60 + (x / 10 + y / 10) % 3 * 30);
  });
  frame.block(time * 7 % (height - side), left, side, side).array() += 100;
  return frame.reshaped().transpose();
}

}  // namespace

int main() {
  // One row to a block, and no spare directions: each frame is merged at once, and a read folds nothing.
  streampca::IncrementalPCA background(
      {.n_components = 5, .center = false, .extra_components = 0, .block_rows = 1});
  int found = 0;
  for (int time = 0; time < 200; ++time) {
    const int left = time * 3 % (width - side);
    const Eigen::RowVectorXd frame = film(time, left);
    if (time >= 100) {
      const streampca::Model model = background.model();
      const Eigen::RowVectorXd foreground = frame - model.inverse_transform(model.transform(frame));
      Eigen::Index brightest = 0;
      foreground.maxCoeff(&brightest);
      found += brightest / height >= left && brightest / height < left + side ? 1 : 0;
    }
    background.partial_fit(frame);
  }
  std::cout << "found the square in " << found << " of 100 frames\n";
  return found == 100 ? 0 : 1;
}
