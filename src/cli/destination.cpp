#include "destination.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <fstream>

#include <streampca/errors.hpp>

#include "failure.hpp"

namespace streampca::cli {
namespace {

namespace fs = std::filesystem;

std::optional<int> descriptor_named(const fs::path& path) {
  if (path == "/dev/stdout") {  // even where /proc, which it links to, is not mounted
    return STDOUT_FILENO;
  }
  const std::string name = path.filename().string();
  int number = 0;
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), number);
  const auto is_in = [&](const char* folder) {
    std::error_code absent;
    return fs::equivalent(path.parent_path() / ".", folder, absent);
  };
  const bool is_number = error == std::errc() && end == name.data() + name.size();
  return is_number && (is_in("/dev/fd") || is_in("/proc/thread-self/fd")) ? std::optional(number)
                                                                          : std::nullopt;
}

std::optional<struct stat> status_of(const fs::path& path, std::optional<int> descriptor) {
  struct stat status{};
  const int result = descriptor ? ::fstat(*descriptor, &status) : ::stat(path.c_str(), &status);
  return result == 0 ? std::optional(status) : std::nullopt;
}

/// By its signature alone, so that a damaged or newer one is safe too.
bool is_state(const fs::path& path) {
  constexpr std::string_view signature = "\x89SPCA";
  std::string start(signature.size(), '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == signature;
}

}  // namespace

Destination::Destination(std::string name, const Names& inputs) : name_(std::move(name)), file_(name_) {
  constexpr int max_links = 40;
  std::error_code absent;
  for (int links = 0; !(descriptor_ = descriptor_named(file_)) && fs::is_symlink(file_, absent); ++links) {
    if (links == max_links) {
      throw IoError("cannot write " + name_, ELOOP);
    }
    file_ = file_.parent_path() / fs::read_symlink(file_);
  }
  const auto output = status_of(file_, descriptor_);
  if (!output || S_ISCHR(output->st_mode) || S_ISSOCK(output->st_mode)) {  // a terminal is both by nature
    return;
  }
  for (const std::string& path : inputs) {
    const auto input = status_of(path, path == "-" ? std::optional(STDIN_FILENO) : descriptor_named(path));
    if (input && input->st_dev == output->st_dev && input->st_ino == output->st_ino) {
      throw Failure(Exit::conflict, "{} is also an input; write to another file", name_);
    }
  }
}

bool Destination::is_stream() const {
  std::error_code absent;
  return descriptor_ || fs::is_other(name_, absent);
}

bool Destination::is_terminal() const { return descriptor_ && ::isatty(*descriptor_) == 1; }

void Destination::require_room_for_table() const {
  if (const auto status = status_of(file_, descriptor_);
      status && S_ISREG(status->st_mode) && is_state(file_)) {
    throw Failure(Exit::conflict, "{} holds a state or model; write to another file, or remove it first",
                  name_);
  }
}

void Destination::require_room_for_state() const {
  if (is_stream()) {
    throw Failure(Exit::conflict, "{} is not a regular file, which a state or model needs", name_);
  }
  if (std::error_code absent; fs::is_directory(file_, absent)) {
    throw IoError("cannot write " + name_, EISDIR);
  }
}

void Destination::refuse_existing(std::string_view remedy) const {
  if (std::error_code absent; fs::exists(file_, absent)) {
    throw Failure(Exit::conflict, "{} already exists; give {}", name_, remedy);
  }
}

Destination table_destination(const std::string& name, const Names& inputs) {
  Destination destination(name == "-" ? "/dev/stdout" : name, inputs);
  destination.require_room_for_table();
  return destination;
}

}  // namespace streampca::cli
