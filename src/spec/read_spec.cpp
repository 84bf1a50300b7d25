#include "core/file.hpp"
#include "core/words.hpp"
#include "inferry/preprocess.hpp"
#include "preprocess/chain.hpp"
#include "runtime/model_files.hpp"
#include "runtime/onnx_outline.hpp"
#include "spec/dialects.hpp"

namespace inferry {
namespace {

namespace fs = std::filesystem;

// In order of precedence. A config.json counts only if it is timm's.
constexpr std::array<std::string_view, 9> kConfigNames = {
    "inferry.yaml",  "inferry.yml",   "config.json", "preprocessor_config.json", "metadata.yaml",
    "inference.yml", "infer_cfg.yml", "deploy.yaml", "inference_cls.yaml"};

bool is_ours(const fs::path& file) { return lowercase(file.stem().native()).ends_with("inferry"); }
bool is_timm(const Node& root) {
  return root["pretrained_cfg"] || (root["architecture"] && root["input_size"]);
}

Node parse(std::string_view text, const fs::path& file) {
  return format_of(file) == "json" ? parse_json(text) : parse_yaml(text);
}

Node parse_file(const fs::path& file) {
  return about(file.native(), [&] { return parse(read_file(file, kMaxConfigBytes).text(), file); });
}

void read_dialect(const Node& root, ModelSpec& spec) {
  if (root.entries().empty()) root.reject("the config is empty");
  const bool is_json = format_of(spec.config) == "json";
  if (is_ours(spec.config)) {
    read_inferry_yaml(root, spec);
    return;
  }
  if (is_timm(root)) {
    read_timm(root, spec);
  } else if (root["imgsz"]) {
    read_ultralytics(root, spec);
  } else if (root["PreProcess"]) {
    read_paddle_transforms(root, spec);
  } else if (root["Preprocess"]) {
    read_paddle_detection(root, spec);
  } else if (root["Deploy"]) {
    read_paddle_segmentation(root, spec);
  } else if (const Node& name = root["Global"]["model_name"]) {
    name.reject("the preprocessing of " + name.text() +
                    " is in PaddleX's code, not in this file; describe it in an inferry.yaml",
                ErrorCode::unsupported);
  } else if (is_json && !root["preprocess"]) {
    const fs::path model_config = spec.config.parent_path() / "config.json";
    read_transformers(root, is_file(model_config) ? parse_file(model_config) : Node(), spec);
  } else {
    read_inferry_yaml(root, spec);
  }
}

ModelSpec translate(const Node& root, const fs::path& config) {
  ModelSpec spec;
  spec.config = config;
  spec.model = config.has_parent_path() ? config.parent_path() : ".";
  about(config.native(), [&] {
    read_dialect(root, spec);
    Chain(spec.preprocess, {spec.input.dtype.value_or(DType::float32), spec.input.layout});
  });
  return spec;
}

std::optional<ModelSpec> spec_in_folder(const fs::path& folder) {
  for (const std::string_view name : kConfigNames) {
    if (!is_file(folder / name)) continue;
    const Node root = parse_file(folder / name);
    if (name != "config.json" || is_timm(root)) return translate(root, folder / name);
  }
  return std::nullopt;
}

/// Ultralytics puts its metadata in the ONNX file too, each value as Python prints it.
std::optional<ModelSpec> spec_in_network(const fs::path& file) {
  if (format_of(file) != "onnx") return std::nullopt;
  Node root;
  root.kind = Node::Kind::map;
  about(file.native(), [&] {
    const OnnxOutline outline(map_file(file).bytes);
    auto metadata = outline.metadata;
    if (!metadata.contains("imgsz")) {
      if (!metadata.contains("stride") || !metadata.contains("names") || outline.inputs.empty())
        return;
      // The first YOLOv5 repository writes only those two.
      const auto& shape = outline.inputs[0].shape;
      const bool is_fixed = shape && shape->size() == 4 && (*shape)[2].size > 0;
      metadata["imgsz"] =
          is_fixed ? std::format("[{}, {}]", (*shape)[2].size, (*shape)[3].size) : "640";
      metadata["head"] = "yolov5";
    }
    for (const auto& [key, value] : metadata) {
      const bool is_structured =
          key == "imgsz" || key == "names" || key == "args" || key == "kpt_shape";
      root.children.push_back(
          is_structured
              ? parse_yaml(value)
              : Node{.kind = Node::Kind::scalar, .scalar = value, .children = {}, .key = {}});
      root.children.back().key = key;
    }
  });
  if (root.children.empty()) return std::nullopt;
  return translate(root, file);
}

std::optional<ModelSpec> spec_of_network(const fs::path& file) {
  const fs::path folder = file.parent_path();
  const bool has_own = is_file(folder / kConfigNames[0]) || is_file(folder / kConfigNames[1]);
  std::optional<ModelSpec> spec = has_own ? spec_in_folder(folder) : std::nullopt;
  // An inferry.yaml for one file of a folder says nothing of another, unless only its format
  // differs.
  if (spec && !is_folder(spec->model) && spec->model.stem() != file.stem()) spec.reset();
  if (spec && is_folder(spec->model) && !spec->parts.all().empty()) spec.reset();
  if (!spec) spec = spec_in_network(file);
  if (!spec && !has_own) spec = spec_in_folder(folder);
  if (!spec && folder.filename() == "onnx") spec = spec_in_folder(folder.parent_path());
  if (spec) spec->model = file;
  return spec;
}

bool is_config(const fs::path& file) {
  const std::string format = format_of(file);
  return format == "yaml" || format == "yml" ||
         (format == "json" && !is_file(fs::path(file).replace_extension(".pdiparams")));
}

}  // namespace

ModelSpec parse_spec(std::string_view text, const fs::path& path) {
  return translate(about(path.native(), [&] { return parse(text, path); }), path);
}

std::optional<ModelSpec> find_spec(const fs::path& path) {
  if (is_folder(path)) {
    if (auto spec = spec_in_folder(path)) return spec;
    return spec_of_network(
        about(path.native(), [&] { return network_sources({.path = path}); })[0].path);
  }
  if (!is_file(path)) fail(ErrorCode::not_found, "{}: no such file or folder", path.native());
  if (!is_config(path)) return spec_of_network(path);
  const Node root = parse_file(path);
  // transformers keeps the preprocessing in a file of its own.
  if (path.filename() == "config.json" && !is_timm(root) && root["model_type"])
    return spec_in_folder(path.parent_path());
  return translate(root, path);
}

ModelSpec read_spec(const fs::path& path) {
  auto spec = find_spec(path);
  if (spec) return *std::move(spec);
  fail(ErrorCode::invalid_config,
       "{}: no config says how to prepare pictures for it; `inferry init` drafts an inferry.yaml "
       "for a network's file",
       path.native());
}

Preprocess Preprocess::from_config(const fs::path& path, const PreprocessOptions& options) {
  const ModelSpec spec = read_spec(path);
  return Preprocess(spec.preprocess, {spec.input.dtype.value_or(DType::float32), spec.input.layout},
                    options);
}

}  // namespace inferry
