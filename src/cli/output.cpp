#include "output.hpp"

#include <fmt/compile.h>

#include <cerrno>

#include <streampca/errors.hpp>

#include "failure.hpp"
#include "input/npy_header.hpp"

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

TableWriter::TableWriter(const std::string& path, const Names& header)
    : path_(path), array_(is_array(path)), columns_(std::ssize(header)) {
  std::error_code absent;
  if (path == "-") {
    stream_.reset(stdout);
  } else if (!array_ && std::filesystem::is_other(path, absent)) {
    stream_ = {std::fopen(path.c_str(), "w"), std::fclose};
    if (!stream_) {
      throw IoError("cannot open " + path, errno);
    }
  } else {
    file_.emplace(path);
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
  append_csv_text(buffer_, cell);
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
    throw IoError("cannot write " + (path_ == "-" ? "standard output" : path_), errno);
  }
  buffer_.clear();
}

void TableWriter::finish() {
  flush();
  if (file_) {
    if (array_) {
      file_->write_at(0, npy_header(rows_, columns_));
    }
    file_->commit();
  }
}

void refuse_overwriting(const std::string& output, const Names& inputs) {
  for (const std::string& input : inputs) {
    if (std::error_code absent; output != "-" && std::filesystem::equivalent(output, input, absent)) {
      throw Failure(Exit::conflict, "{} is also an input; write to another file", output);
    }
  }
}

Names component_names(Index count) { return numbered("PC", count); }

Names names_or_positions(const Names& names, Index count) {
  return names.empty() ? numbered("column ", count) : names;
}

}  // namespace streampca::cli
