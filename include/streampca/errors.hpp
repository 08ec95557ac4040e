#pragma once

#include <stdexcept>
#include <string>
#include <system_error>

#include <streampca/export.hpp>

namespace streampca {

/// The base of the library's errors. A call that throws has changed nothing.
class STREAMPCA_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A value, shape or option breaks a rule; the message names all three.
class STREAMPCA_API InvalidInput : public Error {
 public:
  using Error::Error;
};

/// A file is damaged, foreign, of another kind, or from a newer release.
class STREAMPCA_API InvalidCheckpoint : public Error {
 public:
  using Error::Error;
};

/// Every routine that could compute a decomposition failed.
class STREAMPCA_API NumericalError : public Error {
 public:
  using Error::Error;
};

/// The operating system refused a read or a write.
class STREAMPCA_API IoError : public Error {
 public:
  IoError(const std::string& action, int error_number)
      : Error(action + ": " + std::generic_category().message(error_number)), error_number_(error_number) {}

  [[nodiscard]] std::error_code code() const { return {error_number_, std::generic_category()}; }

 private:
  int error_number_;
};

}  // namespace streampca
