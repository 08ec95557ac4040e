#include <nlohmann/json.hpp>

#include <streampca/checkpoint.hpp>

#include "base/message.hpp"

namespace streampca {
namespace {

constexpr const char* key = "streampca.feature_names";

}  // namespace

std::vector<std::string> feature_names(const Metadata& metadata) try {
  const auto found = metadata.find(key);
  return found == metadata.end() ? std::vector<std::string>()
                                 : nlohmann::json::parse(found->second).get<std::vector<std::string>>();
} catch (const nlohmann::json::exception& error) {
  throw InvalidCheckpoint(detail::message("the feature names are not a list of strings: ", error.what()));
}

void set_feature_names(Metadata& metadata, const std::vector<std::string>& names) try {
  if (names.empty()) {
    metadata.erase(key);
  } else {
    metadata.insert_or_assign(key, nlohmann::json(names).dump());
  }
} catch (const nlohmann::json::exception& error) {
  throw InvalidInput(detail::message("feature names must be UTF-8: ", error.what()));
}

}  // namespace streampca
