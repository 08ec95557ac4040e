#include "formats/table_writer.hpp"

#include <fmt/compile.h>
#include <unistd.h>

#include <cerrno>

#include <streampca/errors.hpp>

#include "failure.hpp"
#include "formats/npy_header.hpp"

namespace streampca::cli {
namespace {

Names numbered(std::string_view prefix, Index count) {
  Names names;
  for (Index i = 1; i <= count; ++i) {
    names.push_back(fmt::format("{}{}", prefix, i));
  }
  return names;
}

}  // namespace

TableWriter::TableWriter(const Destination& destination, const Names& header)
    : destination_(destination),
      array_(is_array(destination.name())),
      on_terminal_(destination.is_terminal()),
      columns_(std::ssize(header)) {
  if (!destination.is_stream()) {
    file_.emplace(destination.file());
  } else if (array_) {
    throw Failure(Exit::conflict, "{} is not a regular file, which a .npy array needs", destination.name());
  } else {
    // Opened again by name, a descriptor's file would lose its place, or be emptied.
    const std::optional<int> descriptor = destination.descriptor();
    stream_.reset(descriptor ? ::fdopen(::dup(*descriptor), "w")
                             : std::fopen(destination.name().c_str(), "w"));
    if (!stream_) {
      throw IoError("cannot open " + destination.name(), errno);
    }
  }
  if (array_) {
    buffer_ = npy_header(0, columns_);
    return;
  }
  for (const std::string& name : header) {
    text(name);
  }
  end_row();
}

void TableWriter::text(std::string_view cell) {
  append_csv_text(buffer_, on_terminal_ ? escape_controls(cell) : cell);
  buffer_ += ',';
}

void TableWriter::integer(std::int64_t value) {
  buffer_ += fmt::format_int(value).c_str();
  buffer_ += ',';
}

void TableWriter::numbers(std::span<const double> values) {
  if (array_) {
    buffer_.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
    return;
  }
  std::array<char, 32> digits{};
  for (const double value : values) {  // the shortest text that reads back as the same double
    buffer_.append(digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{},"), value));
  }
}

void TableWriter::end_row() {
  ++rows_;
  if (!array_) {
    buffer_.back() = '\n';
  }
}

void TableWriter::flush() {
  if (file_) {
    file_->append(buffer_);
  } else if (std::fwrite(buffer_.data(), 1, buffer_.size(), stream_.get()) != buffer_.size() ||
             std::fflush(stream_.get()) != 0) {
    throw IoError("cannot write " +
                      (destination_.descriptor() == STDOUT_FILENO ? "standard output" : destination_.name()),
                  errno);
  }
  buffer_.clear();
}

void TableWriter::finish() {
  flush();
  if (file_) {
    if (array_) {
      file_->write_at(0, npy_header(rows_, columns_));
    }
    destination_.require_room_for_table();  // a fit may have saved there meanwhile
    file_->commit();
  }
}

Names component_names(Index count) { return numbered("PC", count); }

Names names_or_positions(const Names& names, Index count) {
  return names.empty() ? numbered("column ", count) : names;
}

}  // namespace streampca::cli
