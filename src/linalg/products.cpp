#include "linalg/products.hpp"

#include "base/parallel.hpp"
#include "kernels/multiply.hpp"

namespace streampca::detail {
namespace {

using kernels::Operand;
using kernels::Product;

/// Tasks are multiples of every target's tile.
constexpr Index task_unit = 48;

template <class T>
Index work_of(const Product<T>& product) {
  constexpr Index streamed = work_per_entry / 2;
  return (product.rows + streamed) * (product.cols + streamed) * product.depth / Index{8 / sizeof(T)};
}

template <class T>
void multiply_in_rows(const Product<T>& whole) {
  const Index piece =
      std::max(task_unit, round_up(pieces_of(whole.rows, whole.rows > 2048 ? 16 : 4), task_unit));
  for_each_piece(whole.rows, piece, work_of(whole), [&](Index first, Index count) {
    Product<T> part = whole;
    part.rows = count;
    part.a = whole.a.from(first, 0);
    part.out += first * whole.out_step;
    part.band += first;
    kernels::multiply(part);
  });
}

template <class T>
void multiply_in_columns(const Product<T>& whole) {
  for_each_piece(whole.cols, (whole.cols < 1500 ? 2 : 4) * task_unit, work_of(whole),
                 [&](Index first, Index count) {
                   Product<T> part = whole;
                   part.cols = count;
                   part.b = whole.b.from(0, first);
                   part.out += first;
                   part.band -= first;
                   kernels::multiply(part);
                 });
}

/// For a small result of long sums: each task sums a stretch, and the stretches are added in order.
template <class T>
void multiply_in_stretches(const Product<T>& whole, Index stretches) {
  const Index length = round_up(pieces_of(whole.depth, stretches), 16);
  const Temporary<T> room((pieces_of(whole.depth, length) - 1) * whole.rows, whole.cols);
  auto sums = room.view();
  for_each_piece(whole.depth, length, work_of(whole), [&](Index first, Index count) {
    Product<T> part = whole;
    part.depth = count;
    part.a = whole.a.from(0, first);
    part.b = whole.b.from(first, 0);
    if (first > 0) {
      auto own = sums.middleRows((first / length - 1) * whole.rows, whole.rows);
      own.setZero();
      part.out = own.data();
      part.out_step = own.outerStride();
      part.adds = true;
    }
    kernels::multiply(part);
  });
  typename Temporary<T>::View out(whole.out, whole.rows, whole.cols, whole.out_step);
  for (Index first = 0; first < sums.rows(); first += whole.rows) {
    out += sums.middleRows(first, whole.rows);
  }
}

template <class T>
void run(const Product<T>& product) {
  if (product.rows == 0 || product.cols == 0) {
    return;
  }
  if (product.rows == 1 || work_of(product) < least_shared_work) {
    kernels::multiply(product);
  } else if (product.depth >= std::max<Index>(2 * std::max(product.rows, product.cols), 1024)) {
    multiply_in_stretches(product, product.rows * product.cols > 50'000 || product.depth < 4096 ? 4 : 8);
  } else if (product.cols > product.rows) {
    multiply_in_columns(product);
  } else {
    multiply_in_rows(product);
  }
}

template <class T>
Operand<T> operand(const Eigen::Ref<const MatrixOf<T>>& matrix, Op op) {
  return op == Op::plain ? Operand<T>{matrix.data(), matrix.outerStride(), 1}
                         : Operand<T>{matrix.data(), 1, matrix.outerStride()};
}

template <class T>
Product<T> describe(Eigen::Ref<MatrixOf<T>> out, const Eigen::Ref<const MatrixOf<T>>& a, Op op_a,
                    const Eigen::Ref<const MatrixOf<T>>& b, Op op_b) {
  return {.rows = out.rows(),
          .cols = out.cols(),
          .depth = op_a == Op::plain ? a.cols() : a.rows(),
          .a = operand<T>(a, op_a),
          .b = operand<T>(b, op_b),
          .out = out.data(),
          .out_step = out.outerStride()};
}

template <class T>
void multiply_as(Eigen::Ref<MatrixOf<T>> out, const Eigen::Ref<const MatrixOf<T>>& a, Op op_a,
                 const Eigen::Ref<const MatrixOf<T>>& b, Op op_b) {
  // The kernel turns its right operand entry by entry, so of a and b in a b^T that should be the smaller.
  if (op_a == Op::plain && op_b == Op::transposed && a.rows() > 1 && a.rows() < b.rows()) {
    MatrixOf<T> turned(out.cols(), out.rows());
    run(describe<T>(turned, b, Op::plain, a, Op::transposed));
    out = turned.transpose();
  } else {
    run(describe<T>(out, a, op_a, b, op_b));
  }
}

template <class T>
MatrixOf<T> gram_as(const Eigen::Ref<const MatrixOf<T>>& a, Op op) {
  const Index size = op == Op::plain ? a.rows() : a.cols();
  MatrixOf<T> lower = MatrixOf<T>::Zero(size, size);
  Product<T> product = describe<T>(lower, a, op, a, op == Op::plain ? Op::transposed : Op::plain);
  product.band = 0;
  run(product);
  for (Index i = 0; i < size; ++i) {
    lower.row(i).tail(size - 1 - i).setZero();
  }
  return lower;
}

}  // namespace

void multiply(MatrixRef out, const ConstMatrixRef& a, Op op_a, const ConstMatrixRef& b, Op op_b) {
  multiply_as<double>(out, a, op_a, b, op_b);
}

void multiply(FloatRef out, const ConstFloatRef& a, Op op_a, const ConstFloatRef& b, Op op_b) {
  multiply_as<float>(out, a, op_a, b, op_b);
}

void add_product(MatrixRef out, const ConstMatrixRef& a, const ConstMatrixRef& b, double alpha) {
  Product<double> product = describe<double>(out, a, Op::plain, b, Op::plain);
  product.alpha = alpha;
  product.adds = true;
  run(product);
}

void add_product(FloatRef out, const ConstFloatRef& a, const ConstFloatRef& b) {
  Product<float> product = describe<float>(out, a, Op::plain, b, Op::plain);
  product.adds = true;
  run(product);
}

Matrix gram(const ConstMatrixRef& a, Op op) { return gram_as<double>(a, op); }
FloatMatrix float_gram(const ConstFloatRef& a) { return gram_as<float>(a, Op::plain); }

Matrix product(const ConstMatrixRef& a, Op op_a, const ConstMatrixRef& b, Op op_b) {
  Matrix out;
  allocate(out, op_a == Op::plain ? a.rows() : a.cols(), op_b == Op::plain ? b.cols() : b.rows());
  multiply(out, a, op_a, b, op_b);
  return out;
}

}  // namespace streampca::detail
