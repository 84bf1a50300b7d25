// The head of PP-OCR's text detectors, whose map shows the middle of each line.

#include "tasks/crop.hpp"
#include "tasks/heads/map_output.hpp"
#include "tasks/text/regions.hpp"

namespace inferry {
namespace {

// In pixels, as in PaddleOCR.
constexpr double kThinnestRegion = 3;
constexpr double kThinnestLine = 4;
// So that a picture of noise cannot ask for hours of recognition.
constexpr int kMaxLines = 10'000;

class TextFinder final : public Head {
 public:
  explicit TextFinder(const HeadContext& context)
      : output_(context, context.main_output({})), settings_(context.spec.postprocess) {
    if (output_.channels() != 1)
      fail(ErrorCode::invalid_model, "a text detector's map has one channel");
  }

  void decode(std::span<const Tensor> outputs, const Mapping& mapping,
              const Selection& /*selection*/, Result& result) const override {
    const Tensor tensor = output_.read(outputs);
    const auto map = tensor.values<const float>();
    const Size size = output_.size_of(tensor);
    const auto threshold = static_cast<float>(settings_.threshold.value_or(0.3));
    for (Slab slab : find_regions(map, size, threshold, settings_.dilate.value_or(false))) {
      if (std::min(slab.length, slab.thickness) < kThinnestRegion) continue;
      const double score = mean_inside(map, size, slab);
      if (!(score >= settings_.box_score.value_or(0.6))) continue;
      // Training shrinks a line by a distance that goes with its area over its perimeter.
      const double growth = settings_.unclip.value_or(1.5) * slab.length * slab.thickness /
                            (slab.length + slab.thickness);
      slab.length += growth;
      slab.thickness += growth;
      std::vector<Point> polygon = in_original(slab, size, mapping);
      if (std::min(distance(polygon[0], polygon[1]), distance(polygon[0], polygon[3])) <
          kThinnestLine)
        continue;
      if (std::ssize(result.lines) == kMaxLines)
        fail(ErrorCode::limit_exceeded, "it has more than {} lines of text", kMaxLines);
      result.lines.push_back({{}, static_cast<float>(score), std::move(polygon)});
    }
    if (result.lines.empty()) check_no_nan(outputs);
  }

 private:
  static std::vector<Point> in_original(const Slab& slab, Size map, const Mapping& mapping) {
    std::vector<Point> polygon;
    for (const Point corner : slab.corners()) {
      const Point point =
          mapping.to_original({std::round(corner.x) * mapping.output.width / map.width,
                               std::round(corner.y) * mapping.output.height / map.height});
      const auto whole_pixel = [](double position, int side) {
        return std::clamp(std::nearbyint(position), 0.0, side - 1.0) + 0.0;
      };
      polygon.push_back({whole_pixel(point.x, mapping.original.width),
                         whole_pixel(point.y, mapping.original.height)});
    }
    return polygon;
  }

  MapOutput output_;
  ModelSpec::Postprocess settings_;
};

}  // namespace

std::unique_ptr<Head> make_text_finder(const HeadContext& context) {
  return std::make_unique<TextFinder>(context);
}

}  // namespace inferry
