#include "snapshot.hpp"

#include <cstring>

#include <streampca/errors.hpp>

namespace streampca::python {
namespace {

bool holds(const py::array& array, std::span<const double> values) {
  return array.size() == std::ssize(values) &&
         std::memcmp(array.data(), values.data(), values.size_bytes()) == 0;
}

}  // namespace

Snapshot::Snapshot(const Snapshot& other) {
  const_cast<Snapshot&>(other).take_edits();  // it is a cache, and behind its owner's lock
  model_ = other.model_;
  is_edited_ = other.is_edited_;
}

void Snapshot::take_edits() {
  if (!components_ && !mean_) {
    return;
  }
  const std::span<const double> components = model_->array(Model::Array::components);
  const std::span<const double> mean = model_->array(Model::Array::mean);
  if ((!components_ || holds(*components_, components)) && (!mean_ || holds(*mean_, mean))) {
    return;
  }
  const Index d = model_->n_features();
  const auto view = [&](const std::optional<Array>& lent, std::span<const double> own) {
    if (lent && (lent->itemsize() != sizeof(double) || lent->size() % d != 0)) {
      throw InvalidInput("components_ or mean_ has been given another size or type in place");
    }
    return MatrixView::row_major(lent ? lent->data() : own.data(),
                                 (lent ? lent->size() : std::ssize(own)) / d, d);
  };
  model_ = model_->edited(view(components_, components), view(mean_, mean));
  is_edited_ = true;
}

const Model& Snapshot::model(bool whiten) {
  take_edits();
  return *(model_ = model_->with_whitening(whiten));
}

std::optional<Model> Snapshot::edited() {
  take_edits();
  return is_edited_ ? model_ : std::nullopt;
}

py::object Snapshot::lend(bool is_mean) {
  std::optional<Array>& lent = is_mean ? mean_ : components_;
  if (!lent) {
    const Index d = model_->n_features();
    lent = is_mean ? Array(d, model_->array(Model::Array::mean).data())
                   : Array({model_->n_components(), d}, model_->array(Model::Array::components).data());
  }
  return *lent;
}

void Snapshot::assign(bool is_mean,
                      const py::array_t<double, py::array::c_style | py::array::forcecast>& values) {
  const Index d = model_->n_features();
  if (values.ndim() != (is_mean ? 1 : 2) || values.shape(values.ndim() - 1) != d) {
    throw InvalidInput(
        std::string(is_mean ? "mean_ must be a vector of " : "components_ must have rows of ") +
        std::to_string(d) + " entries, but the shape is " + std::string(py::str(values.attr("shape"))));
  }
  std::optional<Array>& lent = is_mean ? mean_ : components_;
  std::optional<Array> before = std::exchange(lent, Array(values.attr("copy")()));
  try {
    take_edits();
  } catch (const InvalidInput&) {
    lent = std::move(before);
    throw;
  }
}

}  // namespace streampca::python
