#include "inferry/result.hpp"

#include <nlohmann/json.hpp>

namespace inferry {
namespace {

// With float as its number type, a score prints with no more digits than it has.
using Json = nlohmann::basic_json<nlohmann::ordered_map, std::vector, std::string, bool, int64_t,
                                  uint64_t, float>;

}  // namespace

std::string Result::to_json() const {
  Json json = Json::object();
  if (!source.empty()) json["source"] = source;
  if (width > 0) {
    json["width"] = width;
    json["height"] = height;
  }
  if (error) {
    json["error"] = {{"code", to_string(error->code())}, {"message", error->what()}};
  } else {
    Json& list = json["classes"] = Json::array();
    for (const auto& [id, label, score] : classes)
      list.push_back({{"id", id}, {"label", label}, {"score", score}});
  }
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace inferry
