#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "failure.hpp"
#include "formats/npy_header.hpp"
#include "formats/numbers.hpp"
#include "formats/reader.hpp"

namespace streampca::cli {
namespace {

std::uint64_t bits_at(const char* address, const ArrayFormat& format) {
  std::array<char, 8> bytes{};
  std::memcpy(bytes.data(), address, format.element_size);
  if (format.big_endian) {
    std::reverse(bytes.data(), bytes.data() + format.element_size);
  }
  return std::bit_cast<std::uint64_t>(bytes);
}

std::int64_t as_signed(std::uint64_t bits, const ArrayFormat& format) {
  const std::size_t unused = 64 - 8 * format.element_size;
  return static_cast<std::int64_t>(bits << unused) >> unused;
}

double as_double(std::uint64_t bits, const ArrayFormat& format) {
  if (format.kind == 'b') {  // Pillow's true is 255
    return bits != 0 ? 1 : 0;
  }
  if (format.kind != 'f') {
    return format.kind == 'u' ? static_cast<double>(bits) : static_cast<double>(as_signed(bits, format));
  }
  if (format.element_size == 2) {
    return static_cast<float>(Eigen::numext::bit_cast<Eigen::half>(static_cast<std::uint16_t>(bits)));
  }
  return format.element_size == 4 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits))
                                  : std::bit_cast<double>(bits);
}

/// Integers do not pass through a double, which would round those above 2^53.
std::string as_text(std::uint64_t bits, const ArrayFormat& format) {
  if (format.kind == 'i' || format.kind == 'u') {
    return format.kind == 'u' ? fmt::to_string(bits) : fmt::to_string(as_signed(bits, format));
  }
  return fmt::to_string(as_double(bits, format));
}

/// The numbers of --na-values, as an array of this type would hold them.
std::vector<double> gap_values(const InputSettings& settings, const ArrayFormat& format) {
  std::vector<double> values = Gaps(settings.na_values).numbers();
  for (double& value : values) {
    if (format.kind == 'f' && format.element_size < 8) {
      const auto single = static_cast<float>(value);
      value = format.element_size == 4 ? single : static_cast<float>(Eigen::half(single));
    }
  }
  return values;
}

/// The library's name for the type, if it can read it in place.
std::optional<ElementType> native_type(const ArrayFormat& format) {
  if (format.big_endian || format.kind == 'b' || (format.kind == 'f' && format.element_size == 2)) {
    return std::nullopt;
  }
  return element_type(format.kind, format.element_size);
}

/// Supplies a column-major file's bytes in row-major order, a strip of rows at a time.
class Transposer {
 public:
  Transposer(const std::string& name, InputFile& file, const ArrayFormat& format, std::uint64_t start)
      : file_(file),
        format_(format),
        start_(start),
        rows_(static_cast<std::uint64_t>(format.rows.value_or(0))) {
    const std::uint64_t expected = start + rows_ * format.columns * format.element_size;
    if (file.size() != expected) {
      throw Failure(Exit::bad_input, "{}: the file has {} bytes, but its header promises {}", name,
                    file.size().value_or(0), expected);
    }
  }

  std::size_t operator()(char* out, std::size_t size) {
    if (served_ == strip_.size()) {
      load_strip();
    }
    const std::size_t count = strip_.copy(out, size, served_);
    served_ += count;
    return count;
  }

 private:
  void load_strip() {
    constexpr std::size_t strip_bytes = std::size_t{1} << 22U;
    const std::size_t size = format_.element_size;
    const std::size_t count = std::min<std::uint64_t>(
        rows_ - next_row_, std::max<std::size_t>(strip_bytes / size / format_.columns, 32));
    strip_.resize(count * format_.columns * size);
    std::string column(count * size, '\0');
    for (std::size_t j = 0; count > 0 && j < format_.columns; ++j) {
      if (file_.read_at(column.data(), column.size(), start_ + (j * rows_ + next_row_) * size) !=
          column.size()) {
        throw Failure(Exit::bad_input, "the .npy file shrank while it was read");
      }
      for (std::size_t i = 0; i < count; ++i) {
        std::memcpy(&strip_[(i * format_.columns + j) * size], &column[i * size], size);
      }
    }
    next_row_ += count;
    served_ = 0;
  }

  InputFile& file_;
  ArrayFormat format_;
  std::uint64_t start_;
  std::uint64_t rows_;
  std::uint64_t next_row_ = 0;
  std::string strip_;
  std::size_t served_ = 0;
};

ArrayFormat raw_format(ByteSource& source, const InputSettings& settings) {
  if (!source.skip(static_cast<std::uint64_t>(settings.skip_bytes))) {
    throw Failure(Exit::bad_input, "{}: the file is shorter than --skip-bytes", source.name());
  }
  return {.kind = settings.raw_type[0],
          .element_size = std::stoul(settings.raw_type.substr(1)) / 8,
          .rows = std::nullopt,
          .columns = static_cast<std::size_t>(settings.dim)};
}

class BinaryReader : public Reader {
 public:
  BinaryReader(ByteSource& source, InputFile* file, const ArrayFormat& format, const Names& names,
               const InputSettings& settings, const Expectation& expected)
      : Reader(source),
        format_(format),
        row_bytes_(format_.columns * format_.element_size),
        gap_values_(gap_values(settings, format_)),
        accepts_gaps_(expected.accepts_gaps) {
    if (format_.columns == 0 || format_.columns > max_columns) {
      throw Failure(Exit::bad_input, "{}: an array must have from 1 to {} columns, which is the limit",
                    name(), max_columns);
    }
    if (format_.column_major) {
      if (file == nullptr || !file->size()) {
        throw Failure(
            Exit::bad_input,
            "{}: a column-major array cannot be streamed from a pipe or gzip; give an uncompressed file",
            name());
      }
      source_.continue_with(Transposer(name(), *file, format_, source_.offset()));
    }
    std::vector<Column> columns(format_.columns);
    for (std::size_t j = 0; j < names.size(); ++j) {
      columns[j].name = names[j];
    }
    selection_ = select_columns(name(), columns, settings, expected);
    in_place_ = native_type(format_);
    if (selection_.features.size() < format_.columns || !std::ranges::is_sorted(selection_.features) ||
        !gap_values_.empty()) {
      in_place_.reset();
    }
    for (; line_ <= settings.skip_rows && source_.skip(row_bytes_); ++line_) {
    }
  }

  Batch next(Index max_rows) override {
    const std::int64_t left = format_.rows.value_or(std::numeric_limits<std::int64_t>::max()) - (line_ - 1);
    if (!source_.require(row_bytes_) || left <= 0) {
      check_clean_end(left);
      return {};
    }
    raw_ = source_.window();
    count_ = static_cast<Index>(
        std::min<std::int64_t>({max_rows, static_cast<Index>(raw_.size() / row_bytes_), left}));
    source_.consume(static_cast<std::size_t>(count_) * row_bytes_);
    line_ += count_;

    kept_.clear();
    for_each_element(selection_.kept, [&](Index, std::size_t, std::uint64_t bits) {
      kept_.push_back(as_text(bits, format_));
    });
    const Index width = std::ssize(selection_.features);
    if (in_place_) {
      return {{raw_.data(), *in_place_, count_, width, static_cast<Index>(row_bytes_),
               static_cast<Index>(format_.element_size)},
              kept_};
    }
    values_.clear();
    for_each_element(selection_.features,
                     [&](Index, std::size_t, std::uint64_t bits) { values_.push_back(value_of(bits)); });
    return {MatrixView::row_major(values_.data(), count_, width), kept_};
  }

  void explain_refusal() const override {
    for_each_element(selection_.features, [&](Index i, std::size_t j, std::uint64_t bits) {
      if (const std::string_view complaint = complaint_about(value_of(bits), accepts_gaps_);
          !complaint.empty()) {
        throw Failure(Exit::bad_input, "{}: row {}, column {}: {} {}", name(), line_ - count_ + i, j + 1,
                      as_text(bits, format_), complaint);
      }
    });
  }

 private:
  void check_clean_end(std::int64_t rows_left) const {
    if (format_.rows && rows_left > 0) {
      throw Failure(Exit::bad_input, "{}: the file is truncated in row {} of {}", name(), line_,
                    *format_.rows);
    }
    if (!source_.window().empty()) {
      throw Failure(Exit::bad_input, "{}: bytes are left over after row {}; {}", name(), line_ - 1,
                    format_.rows ? "a .npy file must hold one array" : "check --raw, --dim and --skip-bytes");
    }
  }

  [[nodiscard]] double value_of(std::uint64_t bits) const {
    const double value = as_double(bits, format_);
    return std::ranges::contains(gap_values_, value) ? std::nan("") : value;
  }

  template <class Use>
  void for_each_element(const std::vector<std::size_t>& columns, Use use) const {
    for (Index i = 0; !columns.empty() && i < count_; ++i) {
      for (const std::size_t j : columns) {
        use(i, j,
            bits_at(&raw_[static_cast<std::size_t>(i) * row_bytes_ + j * format_.element_size], format_));
      }
    }
  }

  ArrayFormat format_;
  std::size_t row_bytes_;
  std::vector<double> gap_values_;
  bool accepts_gaps_;
  std::optional<ElementType> in_place_;
  /// The last batch.
  std::string_view raw_;
  Index count_ = 0;
  std::vector<double> values_;
  Names kept_;
};

}  // namespace

std::unique_ptr<Reader> open_binary(ByteSource& source, InputFile* file, const InputSettings& settings,
                                    const Expectation& expected) {
  const ArrayFormat format =
      settings.raw_type.empty() ? read_npy_header(source) : raw_format(source, settings);
  return std::make_unique<BinaryReader>(source, file, format, Names{}, settings, expected);
}

std::unique_ptr<Reader> open_array(ByteSource& source, const ArrayFormat& format, const Names& names,
                                   const InputSettings& settings, const Expectation& expected) {
  return std::make_unique<BinaryReader>(source, nullptr, format, names, settings, expected);
}

}  // namespace streampca::cli
