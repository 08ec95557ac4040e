// A matrix in an HDF5 file becomes a stream of bytes, row by row. So it has positions and digests as any
// other input does, whatever the file's chunks and compression.

#include <algorithm>
#include <cmath>
#include <cstring>

#include "failure.hpp"
#include "formats/hdf5_file.hpp"
#include "formats/sparse_reader.hpp"
#include "signals.hpp"

namespace streampca::cli {
namespace {

/// Serves what `refill` puts into a buffer, until that is nothing.
template <class Refill>
ByteSource::Supplier buffered(Refill refill) {
  return [refill, bytes = std::string(), served = std::size_t{0}](char* out, std::size_t size) mutable {
    if (served == bytes.size()) {
      stop_if_signalled();
      bytes.clear();
      served = 0;
      refill(bytes);
    }
    const std::size_t count = bytes.copy(out, size, served);
    served += count;
    return count;
  };
}

ByteSource::Supplier dense_bytes(const Hdf5Object& matrix, const ArrayFormat& format) {
  const auto row_bytes =
      static_cast<std::int64_t>(std::max<std::size_t>(format.columns, 1) * format.element_size);
  // Whole chunks, so that each is unpacked once, unless that takes too much memory.
  const std::int64_t unit =
      std::clamp<std::int64_t>((std::int64_t{1} << 28) / row_bytes, 1, matrix.chunk_rows());
  const std::int64_t strip = std::max<std::int64_t>((std::int64_t{1} << 22) / row_bytes / unit, 1) * unit;
  return buffered([=, next = std::int64_t{0}](std::string& bytes) mutable {
    const std::int64_t count = std::min(strip, *format.rows - next);
    bytes.resize(static_cast<std::size_t>(count * row_bytes));
    matrix.read(next, count, format, bytes.data());
    next += count;
  });
}

struct Entry {
  std::int64_t column = 0;
  double value = 0;
};

/// AnnData's matrix. Each row comes as an Entry whose column is its length, and then its entries.
class SparseBytes {
 public:
  SparseBytes(std::string file, const Hdf5Object& matrix, std::int64_t rows, std::int64_t columns)
      : file_(std::move(file)),
        starts_(matrix.at("indptr")),
        places_(matrix.at("indices")),
        values_(matrix.at("data")),
        rows_(rows),
        columns_(columns),
        by_columns_(matrix.sparse_format() == "csc") {
    for (const Hdf5Object& part : {starts_, places_, values_}) {
      require(!part.is_group() && part.shape().size() == 1);
    }
  }

  void operator()(std::string& bytes) {
    if (next_ == rows_) {
      return;
    }
    std::vector<std::vector<Entry>> strip = by_columns_ ? gather_rows() : read_rows();
    for (const std::vector<Entry>& row : strip) {
      const Entry length{std::ssize(row)};
      bytes.append(reinterpret_cast<const char*>(&length), sizeof length);
      bytes.append(reinterpret_cast<const char*>(row.data()), row.size() * sizeof(Entry));
    }
    next_ += std::ssize(strip);
  }

 private:
  static constexpr std::int64_t stretch = std::int64_t{1} << 18;

  void require(bool rule) const {
    if (!rule) {
      throw Failure(Exit::bad_input, "{}: the parts of its sparse matrix do not fit together", file_);
    }
  }

  template <class T>
  static std::vector<T> part_of(const Hdf5Object& list, std::int64_t first, std::int64_t count) {
    std::vector<T> part(static_cast<std::size_t>(count));
    list.read(first, count, {.kind = std::is_integral_v<T> ? 'i' : 'f', .rows = std::nullopt}, part.data());
    return part;
  }

  /// Calls use(line, place, value) for the entries of some stored lines, which begin at these starts.
  template <class Use>
  void for_each_entry(std::span<const std::int64_t> starts, std::int64_t places, Use use) const {
    require(std::ranges::is_sorted(starts));
    std::size_t line = 0;
    for (std::int64_t first = starts.front(); first < starts.back(); first += stretch) {
      stop_if_signalled();
      const std::int64_t count = std::min(stretch, starts.back() - first);
      const auto values = part_of<double>(values_, first, count);
      for (std::int64_t i = 0; const std::int64_t place : part_of<std::int64_t>(places_, first, count)) {
        while (starts[line + 1] <= first + i) {
          ++line;
        }
        require(place >= 0 && place < places);
        use(line, place, values.begin()[i++]);
      }
    }
  }

  [[nodiscard]] std::vector<std::vector<Entry>> read_rows() const {
    auto starts = part_of<std::int64_t>(starts_, next_, std::min<std::int64_t>(rows_ - next_, 8192) + 1);
    require(std::ranges::is_sorted(starts) && starts[0] >= 0);
    starts.erase(std::ranges::upper_bound(starts.begin() + 2, starts.end(), stretch, {},
                                          [&](std::int64_t start) { return start - starts[0]; }),
                 starts.end());
    require(starts[1] - starts[0] <= 4 * max_sparse_columns);
    std::vector<std::vector<Entry>> strip(starts.size() - 1);
    for_each_entry(starts, columns_, [&](std::size_t row, std::int64_t column, double value) {
      strip[row].push_back({column, value});
    });
    return strip;
  }

  /// Stored by columns, the matrix is read whole for each strip of about 2^24 entries.
  [[nodiscard]] std::vector<std::vector<Entry>> gather_rows() const {
    const auto starts = part_of<std::int64_t>(starts_, 0, columns_ + 1);
    const std::int64_t height = std::clamp<std::int64_t>(rows_ / ((starts.back() >> 24) + 1) + 1, 1, 1 << 22);
    std::vector<std::vector<Entry>> strip(static_cast<std::size_t>(std::min(height, rows_ - next_)));
    for_each_entry(starts, rows_, [&](std::size_t column, std::int64_t row, double value) {
      if (row >= next_ && row - next_ < std::ssize(strip)) {
        strip.begin()[row - next_].push_back({static_cast<std::int64_t>(column), value});
      }
    });
    return strip;
  }

  std::string file_;
  Hdf5Object starts_;
  Hdf5Object places_;
  Hdf5Object values_;
  std::int64_t rows_;
  std::int64_t columns_;
  bool by_columns_;
  std::int64_t next_ = 0;
};

class Hdf5SparseReader final : public SparseReader {
 public:
  Hdf5SparseReader(ByteSource& source, const Hdf5Object& matrix, Names names, const InputSettings& settings,
                   const Expectation& expected)
      : SparseReader(source, settings, expected),
        gaps_(settings.na_values),
        accepts_gaps_(expected.accepts_gaps) {
    const std::vector<std::int64_t> shape = matrix.integers("shape");
    if (shape.size() != 2 || shape[0] < 0) {
      throw Failure(Exit::bad_input, "{}: its sparse matrix has no shape", name());
    }
    if (!settings.keep.empty() || settings.skip_rows > 0) {
      throw Failure(Exit::usage, "{}: --keep and --skip-rows do not apply to a sparse HDF5 matrix", name());
    }
    set_width(shape[1]);
    selection_.feature_names = std::ssize(names) == shape[1] ? std::move(names) : Names{};
    if (!selection_.feature_names.empty() && !expected.names.empty() &&
        selection_.feature_names != expected.names) {
      throw Failure(Exit::bad_input, "{}: its variables are not the model's features, in that order", name());
    }
    source_.continue_with(buffered(SparseBytes(name(), matrix, shape[0], shape[1])));
  }

 private:
  [[nodiscard]] Entry entry_at(std::size_t place) const {
    Entry entry;
    std::memcpy(static_cast<void*>(&entry), &source_.window()[place * sizeof entry], sizeof entry);
    return entry;
  }

  bool read_row(bool waits) override {
    // A strip is read only for a batch's first row, so that a damaged one is never passed over.
    if (!(waits ? source_.require(sizeof(Entry)) : source_.window().size() >= sizeof(Entry))) {
      return false;
    }
    const auto length = static_cast<std::size_t>(entry_at(0).column);
    source_.require((length + 1) * sizeof(Entry));
    for (std::size_t i = 1; i <= length; ++i) {
      const auto [column, stored] = entry_at(i);
      const double value = gaps_.has_number(stored) ? std::nan("") : stored;
      if (const std::string_view complaint = complaint_about(value, accepts_gaps_); !complaint.empty()) {
        throw Failure(Exit::bad_input, "{}: row {}, column {}: {} {}", name(), line_, column + 1, stored,
                      complaint);
      }
      columns_.push_back(static_cast<std::int32_t>(column));
      values_.push_back(value);
    }
    source_.consume((length + 1) * sizeof(Entry));
    ++line_;
    return true;
  }

  Gaps gaps_;
  bool accepts_gaps_;
};

std::string choose_matrix(const std::string& name, const Hdf5Object& file, const std::string& given) {
  const Names all = file.matrices();
  std::string wanted =
      given.empty() ? "X" : given.substr(std::min(given.find_first_not_of('/'), given.size()));
  if (!given.empty()
          ? file.find(given) && (!file.at(given).is_group() || !file.at(given).sparse_format().empty())
          : file.text("encoding-type") == "anndata" && std::ranges::count(all, wanted) > 0) {
    return wanted;
  }
  if (given.empty() && all.size() == 1) {
    return all[0];
  }
  throw Failure(
      all.empty() ? Exit::bad_input : Exit::usage, "{}: {}; {}", name,
      given.empty() ? fmt::format("it holds {} matrices", all.size()) : "it has no matrix " + quote(given),
      all.empty() ? "a data set of numbers needs two dimensions" : "choose with --dataset from " + list(all));
}

/// AnnData's names for the columns of X and its layers.
Names variable_names(const Hdf5Object& file, const std::string& matrix) {
  const bool has_variables = matrix == "X" || matrix == "raw/X" || matrix.starts_with("layers/");
  const auto variables = has_variables ? file.find(matrix == "raw/X" ? "raw/var" : "var") : std::nullopt;
  auto index = variables && variables->is_group() ? variables->find(variables->text("_index")) : std::nullopt;
  index = index && index->is_group() ? index->find("values") : index;  // strings that may be null
  Names names = index && !index->is_group() ? index->strings() : Names{};
  return std::ranges::all_of(names, is_utf8) ? names : Names{};
}

}  // namespace

std::unique_ptr<Reader> open_hdf5(ByteSource& source, const std::string& path, const InputSettings& settings,
                                  const Expectation& expected) {
  const Hdf5Object file = Hdf5Object::open_file(path);
  const std::string chosen = choose_matrix(source.name(), file, settings.dataset);
  const Hdf5Object matrix = file.at(chosen);
  Names names = variable_names(file, chosen);
  if (matrix.is_group()) {
    return std::make_unique<Hdf5SparseReader>(source, matrix, std::move(names), settings, expected);
  }
  const std::optional<ArrayFormat> format = matrix.format();
  if (!format || matrix.shape().size() < 2) {
    throw Failure(Exit::bad_input, "{}: {} is no matrix of numbers", source.name(), quote(chosen));
  }
  source.continue_with(dense_bytes(matrix, *format));
  return open_array(source, *format, names.size() == format->columns ? names : Names{}, settings, expected);
}

}  // namespace streampca::cli
