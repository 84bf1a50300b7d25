#include <set>

#include "core/words.hpp"
#include "preprocess/chain.hpp"
#include "spec/dialects.hpp"
#include "spec/vocabulary.hpp"

namespace inferry {
namespace {

/// Runs `work`, and gives the node's place in what it throws.
template <class Work>
auto at(const Node& node, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    node.reject(error.what());
  }
}

void read(const Node& node, bool& value) { value = node.boolean(); }
void read(const Node& node, int& value) { value = node.integer(); }
void read(const Node& node, double& value) { value = node.number(); }
void read(const Node& node, std::vector<double>& values) { values = node.numbers(); }
void read(const Node& node, std::string& text) { text = node.text(); }
void read(const Node& node, Size& size) { size = read_size(node); }
void read(const Node& node, DType& dtype) {
  const std::string& name = node.text();
  dtype = at(node, [&] { return parse_dtype(name); });
}

void read(const Node& node, Rect& box) {
  const auto& corners = node.items();
  if (corners.size() != 4) node.reject("expected [x1, y1, x2, y2]");
  box = {corners[0].integer(), corners[1].integer(), corners[2].integer() - corners[0].integer(),
         corners[3].integer() - corners[1].integer()};
}

template <class Enum>
  requires std::is_enum_v<Enum>
void read(const Node& node, Enum& value) {
  Node spelled = node;
  if (lowercase(node.text()) == "gray") spelled.scalar = "grey";
  if (lowercase(node.text()) == "centre") spelled.scalar = "center";
  value = static_cast<Enum>(spelled.word(words(value)));
}

template <class T>
void read(const Node& node, std::optional<T>& value) {
  read(node, value.emplace());
}

template <class Section>
Section read_fields(const Node& node) {
  Section section{};
  std::vector<std::string_view> names;
  for_each_field(section,
                 [&](std::string_view name, const auto& /*member*/) { names.push_back(name); });
  node.allow_only(names);
  for (const Node& entry : node.entries()) {
    for_each_field(section, [&](std::string_view name, auto& member) {
      if (name == entry.key) read(entry, member);
    });
  }
  return section;
}

template <size_t kIndex = 0>
Step read_named_step(const Node& node) {
  if constexpr (kIndex < kStepNames.size()) {
    if (node.key != kStepNames[kIndex]) return read_named_step<kIndex + 1>(node);
    return read_fields<std::variant_alternative_t<kIndex, Step>>(node);
  } else {
    std::vector<std::string_view> names(kStepNames.begin(), kStepNames.end());
    names.emplace_back("scale");
    Node place = node;
    place.key.clear();
    place.reject(unknown_word("step", node.key, names));
  }
}

Step read_step(const Node& node) {
  if (node.key == "scale") return Normalize{.scale = node.number()};
  if (node.key == "color" && !node.is_map()) {
    Color color;
    read(node, color.to);
    return color;
  }
  Step step = read_named_step(node);
  if (node.key == "letterbox" || node.key == "warp") node.require("size");
  return step;
}

/// Checks each step as it joins the chain, so that a fault gets that step's line.
void read_steps(const Node& list, TensorFormat format, std::vector<Step>& steps) {
  for (const Node& item : list.items()) {
    const Node& entry = item.only_entry();
    steps.push_back(read_step(entry));
    at(entry, [&] { return Chain(steps, format); });
  }
}

void lowercase_keys(Node& node) {
  node.key = lowercase(node.key);
  for (Node& child : node.children) lowercase_keys(child);
  std::set<std::string_view> seen;
  for (const Node& child : node.children) {
    if (node.is_map() && !seen.insert(child.key).second) child.reject("this key is given twice");
  }
}

void check_postprocess(const Node& node, const ModelSpec::Postprocess& settings) {
  if (settings.top_k < 1) node["top_k"].reject("it must be at least 1");
  for (const char* name : {"score", "iou"}) {
    if (const double value = node[name].number_or(0); value < 0 || value > 1)
      node[name].reject("it must be 0 to 1");
  }
}

}  // namespace

std::string_view to_string(Task task) { return word_for(task); }

Task parse_task(std::string_view name) {
  return static_cast<Task>(word_index("task", name, words(Task())));
}

std::vector<std::filesystem::path> ModelSpec::Parts::all() const {
  std::vector<std::filesystem::path> paths = {detect, orient, recognize, classify, embed};
  std::erase(paths, "");
  return paths;
}

Layout parse_layout(std::string_view name) {
  return static_cast<Layout>(word_index("layout", name, words(Layout())));
}

std::vector<Step> parse_steps(std::string_view json) {
  std::vector<Step> steps;
  read_steps(parse_json(json), {}, steps);
  return steps;
}

void read_inferry_yaml(const Node& as_written, ModelSpec& spec) {
  Node root = as_written;
  lowercase_keys(root);
  if (const Node& version = root["version"]; version.integer_or(kSpecVersion) != kSpecVersion) {
    version.reject(std::format("this Inferry reads version {}, not {}; upgrade it", kSpecVersion,
                               version.scalar),
                   ErrorCode::unsupported);
  }
  if (root["task"]) read(root["task"], spec.task);
  if (spec.task == Task::ocr)
    root["task"].reject("this version of Inferry cannot read text", ErrorCode::unsupported);
  root.allow_only({"version", "task", "model", "labels", "input", "preprocess", "postprocess"});

  const std::filesystem::path folder = spec.config.parent_path();
  if (root["model"]) spec.model = folder / root["model"].text();
  if (const Node& labels = root["labels"]; labels.kind == Node::Kind::scalar) {
    read_labels_file(folder / labels.text(), spec);
  } else {
    spec.labels = read_labels(labels);
  }
  const auto input = read_fields<InputSection>(root["input"]);
  spec.input = {.layout = input.layout, .dtype = input.dtype};
  const TensorFormat format{.dtype = input.dtype.value_or(DType::float32), .layout = input.layout};
  at(root["input"], [&] { return Chain({}, format); });
  if (input.color) spec.preprocess.emplace_back(Color{.to = *input.color});
  read_steps(root["preprocess"], format, spec.preprocess);
  spec.postprocess = read_fields<ModelSpec::Postprocess>(root["postprocess"]);
  check_postprocess(root["postprocess"], spec.postprocess);
}

}  // namespace inferry
