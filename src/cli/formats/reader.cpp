#include "formats/reader.hpp"

#include <cmath>

#include "formats/foreign_formats.hpp"
#include "formats/gzip.hpp"
#include "formats/lines.hpp"
#include "formats/records.hpp"
#include "formats/sparse_reader.hpp"

namespace streampca::cli {

bool Reader::skip_to(const Position& position) {
  if (position.offset < source_.offset() || !source_.skip(position.offset - source_.offset()) ||
      source_.digest() != position.digest) {
    return false;
  }
  line_ = position.line;
  mid_line_ = position.mid_line;
  decimal_ = position.decimal != 0 ? position.decimal : decimal_;
  return !mid_line_ || !source_.require(1) || is_line_end(source_.window()[0]);
}

std::unique_ptr<Reader> open_reader(ByteSource& source, InputFile* file, const InputSettings& settings,
                                    const Expectation& expected) {
  const bool compressed = unzip_if_gzipped(source, settings);
  const bool binary = !settings.raw_type.empty() || source.starts_with("\x93NUMPY");
  if (!binary && !settings.transpose && (is_hdf5(source) || !settings.dataset.empty())) {
    if (compressed || file == nullptr || !file->size() || file->path() == "-") {
      throw Failure(Exit::bad_input, "{}: HDF5 cannot be read from a pipe or gzip; name the file itself",
                    source.name());
    }
    return open_hdf5(source, file->path(), settings, expected);
  }
  if (!binary) {
    refuse_foreign_format(source, file == nullptr || !file->size());
  }
  const std::int64_t line = binary ? 0 : 1 + skip_preamble(source, settings.skip_rows);
  if (!binary && is_matrix_market(source)) {
    return open_matrix_market(source, line, file != nullptr ? file->path() : "-", settings, expected);
  }
  if (settings.transpose) {
    throw Failure(Exit::usage, "{}: --transpose is for Matrix Market files, and this is none", source.name());
  }
  if (binary) {
    return open_binary(source, compressed ? nullptr : file, settings, expected);
  }
  const bool told_libsvm = settings.dim > 0 || settings.first_index;
  std::unique_ptr<Reader> table = told_libsvm ? nullptr : open_text(source, line, settings, expected);
  return table ? std::move(table) : open_libsvm(source, line, settings, expected);
}

std::string_view complaint_about(double value, bool accepts_gaps) {
  if (std::isnan(value)) {
    return accepts_gaps ? ""
                        : "is a gap; fit with --missing skip_row or --missing impute, or --ignore the column";
  }
  return std::abs(value) > max_magnitude
             ? "is out of range; values must be finite and at most 1e100 in magnitude"
             : "";
}

}  // namespace streampca::cli
