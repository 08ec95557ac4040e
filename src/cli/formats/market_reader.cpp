// Entries may come in any order, so they are first turned into a stream of rows: each its length and its
// entries. Positions and digests are of that stream, and so a job resumes in it as in any other.
#include <cstring>
#include <deque>

#include "formats/market_entries.hpp"

namespace streampca::cli {
namespace {

/// Entries that are read before the first row is given, to see whether they are in the order of the rows.
constexpr std::int64_t sampled_entries = std::int64_t{1} << 20;
constexpr std::int64_t max_held_entries = std::int64_t{1} << 27;
/// A short file could otherwise keep the command busy with billions of them.
constexpr std::int64_t max_empty_rows = std::int64_t{1} << 24;

class RowEncoder {
 public:
  RowEncoder(ByteSource text, std::int64_t line, const InputSettings& settings, const Expectation& expected)
      : text_(std::move(text)), entries_(text_, line, settings, expected) {}

  [[nodiscard]] const MarketEntries& entries() const { return entries_; }

  /// `rest_is_sorted` is asked only if the sample is in order, and does not hold all the entries.
  void choose_way(const std::function<bool()>& rest_is_sorted) {
    while (std::ssize(held_) < sampled_entries && hold_next()) {
    }
    const bool sorted = std::ranges::is_sorted(held_, {}, &MarketEntry::row);
    if (sorted && entries_.mirror() == 0 && (ended_ || rest_is_sorted())) {
      return;
    }
    if (entries_.count() > max_held_entries / (entries_.mirror() != 0 ? 2 : 1)) {
      throw Failure(
          Exit::bad_input,
          "{}: its entries are not in the order of the rows, so they must be held in memory, where the limit "
          "is {}; sort them, or check whether it needs --transpose",
          text_.name(), max_held_entries);
    }
    while (hold_next()) {
    }
    std::ranges::stable_sort(held_, {}, &MarketEntry::row);
  }

  std::size_t read(char* out, std::size_t size) {
    if (served_ == bytes_.size()) {
      bytes_.clear();
      served_ = 0;
      while (bytes_.size() < size && next_row_ < entries_.rows()) {
        encode_row();
      }
    }
    const std::size_t count = bytes_.copy(out, size, served_);
    served_ += count;
    return count;
  }

 private:
  bool hold_next() {
    const std::optional<MarketEntry> entry = ended_ ? std::nullopt : entries_.next();
    ended_ = !entry;
    if (entry) {
      held_.push_back(*entry);
    }
    if (entry && entries_.mirror() != 0 && entry->row != entry->column) {
      held_.push_back({entry->column, entry->row, entries_.mirror() * entry->value});
    }
    return !ended_;
  }

  void encode_row() {
    const std::size_t start = bytes_.size();
    std::uint64_t count = 0;
    bytes_.resize(start + sizeof count);
    for (; (!held_.empty() || hold_next()) && held_.front().row <= next_row_; held_.pop_front(), ++count) {
      if (held_.front().row < next_row_) {
        throw Failure(Exit::bad_input,
                      "{}: line {}: after {} entries in the order of the rows, one goes back; give a file in "
                      "place of a pipe",
                      text_.name(), entries_.line(), sampled_entries);
      }
      bytes_.append(reinterpret_cast<const char*>(&held_.front()), sizeof(MarketEntry));
    }
    std::memcpy(&bytes_[start], &count, sizeof count);
    ++next_row_;
  }

  ByteSource text_;
  MarketEntries entries_;
  std::deque<MarketEntry> held_;
  bool ended_ = false;
  std::int64_t next_row_ = 0;
  std::string bytes_;
  std::size_t served_ = 0;
};

/// A pipe is taken to go on as it began.
bool is_in_row_order(const std::string& path, const InputSettings& settings, const Expectation& expected) {
  const auto [known, is_new] = settings.scans->in_row_order.emplace(path, true);
  if (is_new) {
    scan_file(path, settings, [&, &sorted = known->second](ByteSource& source) {
      MarketEntries entries(source, settings.skip_rows + 1, settings, expected);
      std::int32_t row = 0;
      for (std::optional<MarketEntry> entry; sorted && (entry = entries.next()); row = entry->row) {
        sorted = entry->row >= row;
      }
    });
  }
  return known->second;
}

class MarketReader : public SparseReader {
 public:
  MarketReader(ByteSource& source, std::int64_t line, const std::string& path, const InputSettings& settings,
               const Expectation& expected)
      : SparseReader(source, settings, expected) {
    if (!settings.keep.empty()) {
      throw Failure(Exit::usage, "{}: a Matrix Market file has no columns to --keep", name());
    }
    const auto encoder = std::make_shared<RowEncoder>(source.detach(), line, settings, expected);
    const MarketEntries& entries = encoder->entries();
    if (entries.rows() - max_empty_rows > entries.count()) {
      throw Failure(Exit::bad_input, "{}: it declares {} rows for {} entries; the limit is {} empty rows",
                    name(), entries.rows(), entries.count(), max_empty_rows);
    }
    if (entries.columns() != expected.n_features && entries.rows() == expected.n_features &&
        entries.rows() > 0) {
      throw Failure(Exit::bad_input,
                    "{}: its rows match the model's {} features, and its columns do not; {} --transpose",
                    name(), expected.n_features, settings.transpose ? "leave out" : "give");
    }
    set_width(entries.columns());
    encoder->choose_way([&] { return is_in_row_order(path, settings, expected); });
    source.continue_with([encoder](char* out, std::size_t size) { return encoder->read(out, size); });
    selection_.notes = {
        fmt::format("Matrix Market, read as {} rows of {} features", entries.rows(), entries.columns())};
  }

 private:
  bool read_row(bool waits) override {
    const auto has = [&](std::size_t size) {
      return waits ? source_.require(size) : source_.window().size() >= size;
    };
    std::uint64_t count = 0;
    if (!has(sizeof count)) {
      return false;
    }
    std::memcpy(&count, source_.window().data(), sizeof count);
    const std::size_t size = sizeof count + count * sizeof(MarketEntry);
    if (!has(size)) {
      return false;
    }
    for (std::size_t at = sizeof count; at < size; at += sizeof(MarketEntry)) {
      MarketEntry entry;
      std::memcpy(&entry, source_.window().data() + at, sizeof entry);
      columns_.push_back(entry.column);
      values_.push_back(entry.value);
    }
    source_.consume(size);
    ++line_;
    return true;
  }
};

}  // namespace

bool is_matrix_market(ByteSource& source) {
  constexpr std::string_view banner = "%%MatrixMarket";
  return source.starts_with("%%") && source.require(banner.size()) &&
         equals_in_any_case(source.window().substr(0, banner.size()), banner);
}

std::unique_ptr<Reader> open_matrix_market(ByteSource& source, std::int64_t line, const std::string& path,
                                           const InputSettings& settings, const Expectation& expected) {
  return std::make_unique<MarketReader>(source, line, path, settings, expected);
}

}  // namespace streampca::cli
