#include "readable.hpp"

#include <format>

#include "terminal.hpp"

namespace inferry::cli {
namespace {

std::string scored(float score, std::string_view words) {
  return std::format("  {:6.3f}  {}", score, printable(words));
}

std::string embedding_start(std::span<const float> values) {
  constexpr size_t kShown = 4;
  std::string text = std::format("{} numbers:", values.size());
  for (const float value : values.first(std::min(values.size(), kShown)))
    text += std::format(" {:.4f}", value);
  return values.size() > kShown ? text + " ..." : text;
}

std::string object_line(const Object& object) {
  const auto [x1, y1, x2, y2] = object.box;
  std::string text = std::format("{}  [{:.0f}, {:.0f}, {:.0f}, {:.0f}]",
                                 scored(object.score, object.label), x1, y1, x2, y2);
  if (object.mask) text += std::format(", a mask of {} pixels", object.mask->area());
  if (!object.keypoints.empty()) text += std::format(", {} keypoints", object.keypoints.size());
  if (!object.classes.empty())
    text += std::format(", {} {:.3f}", printable(object.classes[0].label), object.classes[0].score);
  if (!object.embedding.empty()) text += ", " + embedding_start(object.embedding);
  return text;
}

}  // namespace

std::string readable(const Result& result) {
  std::string text;
  for (const ClassScore& entry : result.classes) text += scored(entry.score, entry.label) + "\n";
  for (const Object& object : result.objects) text += object_line(object) + "\n";
  for (const auto& [id, label, mask] : result.segments) {
    const double share = static_cast<double>(mask.area()) / static_cast<double>(mask.size.area());
    text += std::format("  {:5.1f}%  {}\n", 100 * share, printable(label));
  }
  if (result.map) text += "  " + result.map->summary() + "\n";
  if (!result.embedding.empty()) text += "  " + embedding_start(result.embedding) + "\n";
  for (const TextLine& line : result.lines) text += scored(line.score, line.text) + "\n";
  for (const auto& [name, tensor] : result.outputs)
    text += std::format("  {}: {}\n", printable(name), tensor.summary());
  return std::format("{} ({} x {})\n{}", printable(result.source), result.width, result.height,
                     text.empty() ? "  nothing found\n" : text);
}

}  // namespace inferry::cli
