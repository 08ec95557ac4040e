#include "model/tiles.hpp"

#include <utility>

#include "kernels/sweep.hpp"
#include "linalg/products.hpp"

namespace streampca::detail {
namespace {

constexpr Index most_tile_rows = 512;

Buffer& spare_buffer() {
  thread_local Buffer buffer;
  return buffer;
}

/// False unless all values are ordinary.
template <class T>
bool centre(const RawRows& rows, const ModelData& model, T* out) {
  static constexpr auto ones = [] {
    std::array<double, most_tile_rows> roots{};
    roots.fill(1);
    return roots;
  }();
  return kernels::centre(rows, {ones.data(), model.centre.data(), model.zeros.data()},
                         {out, std::is_same_v<T, float>, rows.cols, model.inverse_scale.data()});
}

}  // namespace

Index rows_per_tile(const ModelData& model) {
  // A product first copies all the components, so a tile needs enough rows to outweigh that.
  constexpr Index cache_entries = Index{1} << 15;
  constexpr Index max_entries = Index{1} << 22;
  const Index width = model.n_features() + model.n_components();
  const Index rows =
      std::min(std::clamp<Index>(cache_entries / width, 128, most_tile_rows), max_entries / width);
  return std::max<Index>(rows / 8 * 8, 16);
}

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): `small_` is written before it is read
Tile::Tile(Index first, Index count, const ModelData& model)
    : first_(first),
      count_(count),
      n_features_(model.n_features()),
      n_components_(model.n_components()),
      data_(small_.data()) {
  if (const Index bytes = count * (n_features_ + n_components_) * Index{sizeof(double)};
      bytes > std::ssize(small_)) {
    large_ = std::exchange(spare_buffer(), {});  // taken, in case producing the input calls the library
    if (large_.bytes() < bytes) {
      large_ = Buffer(bytes);
    }
    data_ = large_.as<std::byte>();
  }
}

Tile::~Tile() {
  if (data_ != small_.data()) {
    spare_buffer() = std::move(large_);
  }
}

bool read_scaled(const Input& input, const ModelData& model, const Tile& tile) {
  MatrixMap rows = tile.rows();
  if (const auto lying = input.in_place(tile.first(), tile.count()); lying && model.unseen.empty()) {
    return !centre(*lying, model, rows.data()) && input.check(tile.first(), *lying);
  }
  input.read(tile.first(), tile.count(), rows.data());
  for (const Index feature : model.unseen) {
    rows.col(feature).setConstant(model.centre(feature));
  }
  return !centre(raw(rows), model, rows.data());
}

bool read_scaled_floats(const Input& input, const ModelData& model, const Tile& tile) {
  auto rows = tile.rows<float>();
  std::optional<RawRows> source = input.in_place(tile.first(), tile.count());
  if (!source) {
    input.read(tile.first(), tile.count(), rows.data());
    source = raw(rows);
  }
  return model.unseen.empty() && centre(*source, model, rows.data());
}

void project(const ModelData& model, const ConstMatrixRef& rows, MatrixRef scores) {
  if (rows.rows() > 2) {
    multiply(scores, rows, Op::plain, model.columns<double>().leftCols(scores.cols()), Op::plain);
    return;
  }
  for (Index i = 0; i < rows.rows(); ++i) {
    multiply(scores.row(i), rows.row(i), Op::plain, model.components.topRows(scores.cols()), Op::transposed);
  }
}

void split(const ModelData& model, MatrixRef rows, MatrixRef scores) {
  project(model, rows, scores);
  add_product(rows, scores, model.components.topRows(scores.cols()), -1);
}

}  // namespace streampca::detail
