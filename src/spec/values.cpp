#include <nlohmann/json.hpp>
#include <ranges>

#include "core/file.hpp"
#include "core/words.hpp"
#include "spec/dialects.hpp"

namespace inferry {
namespace {

bool is_utf8(const std::string& text) {
  try {
    return !nlohmann::json(text).dump().empty();
  } catch (const nlohmann::json::type_error&) {
    return false;
  }
}

}  // namespace

std::vector<std::string> lines_of(std::string_view text, Spaces spaces) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  const char line_end = text.find('\n') == std::string_view::npos ? '\r' : '\n';
  std::vector<std::string> lines;
  for (const auto line : std::views::split(text, line_end)) {
    std::string_view own(line.begin(), line.end());
    if (own.ends_with('\r')) own.remove_suffix(1);
    lines.emplace_back(spaces == Spaces::kept ? own : trimmed(own));
    if (!is_utf8(lines.back()) || lines.back().find('\0') != std::string::npos) {
      fail(ErrorCode::invalid_config, "line {} is not UTF-8 text; save the file as UTF-8",
           lines.size());
    }
  }
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  if (lines.empty()) fail(ErrorCode::invalid_config, "it holds no labels");
  return lines;
}

Size read_size(const Node& node) {
  if (!node.is_list()) return {node.integer(), node.integer()};
  if (node.children.size() != 2)
    node.reject(std::format("expected two numbers, got {}", node.children.size()));
  return {node.children[0].integer(), node.children[1].integer()};
}

Size read_width_first(const Node& node) {
  const Size swapped = read_size(node);
  return {swapped.width, swapped.height};
}

std::vector<std::string> read_labels(const Node& node) {
  if (!node.is_map()) node.items();
  std::vector<std::string> labels(node.children.size());
  for (size_t i = 0; i < labels.size(); ++i) {
    const Node& label = node.children[i];
    Node id = label;
    id.scalar = label.key;
    const size_t index = node.is_map() ? static_cast<size_t>(id.integer()) : i;
    if (index >= labels.size() || !labels[index].empty())
      node.reject(std::format("the ids must be 0 to {}, each once", labels.size() - 1));
    labels[index] = label.text_or("");
  }
  return labels;
}

void read_labels_file(const std::filesystem::path& file, ModelSpec& spec) {
  spec.labels_file = file;
  spec.labels = about(file.native(), [&] {
    return lines_of(read_file(file, kMaxConfigBytes).text(),
                    spec.task == Task::ocr ? Spaces::kept : Spaces::trimmed);
  });
}

}  // namespace inferry
