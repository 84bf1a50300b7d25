#include "tensorrt/profile.hpp"

#include <algorithm>
#include <charconv>
#include <ranges>
#include <utility>

#include "inferry/error.hpp"

namespace inferry {
namespace {

struct Bound {
  const char* option;
  Shape ShapeRange::* shape;
};
constexpr std::array<Bound, 3> kBounds = {{{"trt_profile_min_shapes", &ShapeRange::least},
                                           {"trt_profile_opt_shapes", &ShapeRange::usual},
                                           {"trt_profile_max_shapes", &ShapeRange::most}}};

/// Reads "x:1x3x224x224,y:1x2".
void read_shapes(std::string_view text, const Bound& bound,
                 std::map<std::string, ShapeRange>& ranges) {
  for (const auto part : std::views::split(text, ',')) {
    const std::string_view entry(part.begin(), part.end());
    const size_t colon = entry.find(':');
    Shape& shape = ranges[std::string(entry.substr(0, colon))].*bound.shape;
    bool is_valid = colon != std::string_view::npos && shape.empty();
    for (const auto digits : std::views::split(entry.substr(colon + 1), 'x')) {
      int size = 0;
      const auto [end, error] = std::from_chars(digits.begin(), digits.end(), size);
      is_valid = is_valid && error == std::errc() && end == digits.end() && size >= 0;
      shape.push_back(size);
    }
    if (is_valid) continue;
    throw Error(ErrorCode::invalid_argument,
                std::string(bound.option) + " takes one NAME:1x3x224x224 for each input, got '" +
                    std::string(entry) + "'");
  }
}

bool is_within(const Shape& shape, const ShapeRange& range) {
  return std::ranges::equal(range.least, shape, std::less_equal()) &&
         std::ranges::equal(shape, range.most, std::less_equal());
}

}  // namespace

Profile::Profile(const std::map<std::string, std::optional<ShapeRange>>& ranges,
                 const EngineOptions& options) {
  for (const Bound& bound : kBounds) {
    if (const auto given = options.find(bound.option); given != options.end())
      read_shapes(given->second, bound, ranges_);
  }
  for (const auto& [name, range] : ranges) {
    if (name.find_first_of(":,") != std::string::npos) {
      throw Error(ErrorCode::unsupported, "a TensorRT profile cannot name the input '" + name +
                                              "'; rename it without : or ,");
    }
    if (range) ranges_.emplace(name, *range);
    if (ranges_.contains(name)) continue;
    throw Error(ErrorCode::invalid_argument,
                "nothing bounds the shape of input '" + name +
                    "', and TensorRT compiles ahead: set the options trt_profile_min_shapes, "
                    "trt_profile_opt_shapes and trt_profile_max_shapes, or use engine onnxruntime");
  }
  for (const auto& [name, range] : ranges_) {
    if (!range.usual.empty() && is_within(range.usual, range)) continue;
    throw Error(ErrorCode::invalid_argument,
                "the profile of '" + name + "' needs a min, opt and max in that order, got " +
                    to_string(range.least) + ", " + to_string(range.usual) + " and " +
                    to_string(range.most));
  }
}

void Profile::write_to(EngineOptions& options) const {
  for (const Bound& bound : kBounds) {
    std::string text;
    for (const auto& [name, range] : ranges_) {
      text.append(text.empty() ? "" : ",").append(name);
      char separator = ':';
      for (const int64_t size : range.*bound.shape)
        text.append(1, std::exchange(separator, 'x')).append(std::to_string(size));
    }
    if (!text.empty()) options[bound.option] = text;
  }
}

void Profile::check(const std::string& input, const Shape& shape) const {
  const auto found = ranges_.find(input);
  if (found == ranges_.end() || is_within(shape, found->second)) return;
  throw Error(ErrorCode::invalid_argument,
              "input '" + input + "': TensorRT compiled for shapes from " +
                  to_string(found->second.least) + " to " + to_string(found->second.most) +
                  ", got " + to_string(shape));
}

}  // namespace inferry
