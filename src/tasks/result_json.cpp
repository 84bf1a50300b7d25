#include <nlohmann/json.hpp>

#include "inferry/result.hpp"
#include "tasks/map_png.hpp"

namespace inferry {
namespace {

// With float as its number type, a score prints with no more digits than it has.
using Json = nlohmann::basic_json<nlohmann::ordered_map, std::vector, std::string, bool, int64_t,
                                  uint64_t, float>;

Json as_json(const ClassScore& entry) {
  return {{"id", entry.id}, {"label", entry.label}, {"score", entry.score}};
}
Json as_json(const Point& point) { return {point.x, point.y}; }
Json as_json(const Keypoint& point) { return {point.x, point.y, point.score}; }
Json as_json(const Mask& mask) {
  return {{"size", {mask.size.height, mask.size.width}}, {"counts", mask.counts()}};
}
Json as_json(const Object& object);
Json as_json(const Segment& segment) {
  return {{"id", segment.id}, {"label", segment.label}, {"mask", as_json(segment.mask)}};
}
Json as_json(const TextLine& line);

template <class T>
Json as_json(const std::vector<T>& items) {
  Json list = Json::array();
  for (const T& item : items) list.push_back(as_json(item));
  return list;
}

Json as_json(const Object& object) {
  const Box& box = object.box;
  Json json = {{"id", object.id},
               {"label", object.label},
               {"score", object.score},
               {"box", {box.x1, box.y1, box.x2, box.y2}}};
  if (object.mask) json["mask"] = as_json(*object.mask);
  if (!object.keypoints.empty()) json["keypoints"] = as_json(object.keypoints);
  if (!object.polygon.empty()) json["polygon"] = as_json(object.polygon);
  if (!object.classes.empty()) json["classes"] = as_json(object.classes);
  if (!object.embedding.empty()) json["embedding"] = object.embedding;
  return json;
}

Json as_json(const TextLine& line) {
  return {{"text", line.text}, {"score", line.score}, {"polygon", as_json(line.polygon)}};
}

Json map_json(const Tensor& map) {
  const MapPng png(map);
  return {{"png", png.base64()}, {"range", {png.low, png.high}}};
}

void add_raw(const Result& result, Json& json) {
  Json& outputs = json["outputs"] = Json::object();
  for (const auto& [name, tensor] : result.outputs) {
    Json& output =
        outputs[name] = {{"dtype", to_string(tensor.dtype())}, {"shape", tensor.shape()}};
    const auto set_data = [&]<class Number>(Number /*tag*/) {
      const Tensor flat = tensor.cast(dtype_of<Number>()).contiguous();
      output["data"] = flat.values<const Number>();
    };
    if (tensor.dtype() < DType::float16) {
      set_data(int64_t());
    } else if (tensor.dtype() != DType::bytes) {
      set_data(float());
    }
  }
  if (result.mapping) json["to_original"] = result.mapping->matrix;
}

void add_answer(const Result& result, Task task, Json& json) {
  switch (task) {
    case Task::classify: json["classes"] = as_json(result.classes); break;
    case Task::detect: json["objects"] = as_json(result.objects); break;
    case Task::segment: json["segments"] = as_json(result.segments); break;
    case Task::dense: json["map"] = result.map ? map_json(*result.map) : Json(); break;
    case Task::embed: json["embedding"] = result.embedding; break;
    case Task::ocr: json["lines"] = as_json(result.lines); break;
  }
}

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
  } else if (task) {
    add_answer(*this, *task, json);
  } else {
    add_raw(*this, json);
  }
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace inferry
