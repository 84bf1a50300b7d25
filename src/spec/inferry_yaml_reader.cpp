#include <cmath>
#include <set>

#include "core/file.hpp"
#include "core/words.hpp"
#include "preprocess/chain.hpp"
#include "runtime/model_files.hpp"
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
  const auto check_range = [&](const char* name, double least, double most) {
    for (const double value : node[name].numbers_or({})) {
      if (std::isnan(value) || value < least || value > most)
        node[name].reject(most < INT32_MAX ? std::format("it must be {} to {}", least, most)
                                           : std::format("it must be at least {}", least));
    }
  };
  for (const char* name : {"score", "iou", "threshold", "box_score", "space"})
    check_range(name, 0, 1);
  for (const char* name : {"top_k", "max_objects"}) check_range(name, 1, INT32_MAX);
  for (const char* name : {"margin", "unclip"}) check_range(name, 0, 10);
  check_range("keypoints", 0, 10'000);
  check_range("strides", 1, 1024);
  if (settings.filter == Filter::lanczos || settings.filter == Filter::area)
    node["filter"].reject("it must be nearest, bilinear or bicubic");
}

ModelSpec::Runtime read_runtime(const Node& node) {
  constexpr int kMost = 1024;
  auto runtime = read_fields<ModelSpec::Runtime>(node);
  for (const char* name : {"threads", "streams", "batch_size"}) {
    if (const int count = node[name].integer_or(1); count < 1 || count > kMost)
      node[name].reject(std::format("it must be 1 to {}", kMost));
  }
  runtime.engine = lowercase(runtime.engine);
  const DType precision = runtime.precision.value_or(DType::float32);
  if (precision != DType::float32 && precision != DType::bfloat16 && precision != DType::int8)
    node["precision"].reject("it must be float32, bfloat16 or int8");
  if (precision == DType::bfloat16 && runtime.engine != "openvino")
    node["precision"].reject("bfloat16 needs the engine openvino");
  return runtime;
}

/// A part is a path from the config's folder, or else a hub name.
void read_parts(const Node& root, ModelSpec& spec) {
  for_each_field(spec.parts, [&](std::string_view name, std::filesystem::path& part) {
    const Node& node = root[name];
    if (!node) return;
    const bool is_for_text = name == "orient" || name == "recognize";
    if (!spec.task) spec.task = root["recognize"] ? Task::ocr : Task::detect;
    if (spec.task == Task::ocr ? !is_for_text && name != "detect"
                               : is_for_text || spec.task != Task::detect)
      node.reject(std::format("the task {} has no such part", to_string(*spec.task)));
    part = spec.config.parent_path() / node.text();
    if (!is_file(part) && !is_folder(part) && is_hub_name(node.text())) part = node.text();
  });
  if (spec.parts.all().empty()) return;
  if (spec.task == Task::ocr && !root["recognize"] && root["orient"]) root.require("recognize");
  // These describe one network, which is then the part's own business.
  for (const std::string_view key : {"model", "input", "preprocess", "labels"}) {
    const bool has_use = spec.task == Task::ocr
                             ? key != "model" && root[key == "labels" ? "recognize" : "detect"]
                             : !root["detect"];
    if (root[key] && !has_use) root[key].reject("this belongs in the config of the part itself");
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
  root.allow_only({"version", "task", "model", "labels", "input", "preprocess", "postprocess",
                   "detect", "orient", "recognize", "classify", "embed", "runtime"});
  read_parts(root, spec);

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
  spec.runtime = read_runtime(root["runtime"]);
}

}  // namespace inferry
