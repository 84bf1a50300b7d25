#include "tasks/text/parts.hpp"

#include "core/file.hpp"
#include "runtime/model_files.hpp"
#include "runtime/onnx_outline.hpp"
#include "spec/dialects.hpp"

namespace inferry {
namespace {

namespace fs = std::filesystem;
using Kind = ModelSpec::Head;

const Color kBgr{.to = Color::Space::bgr};
const Normalize kAroundZero{kUnitScale, {0.5}, {0.5}};

/// The part's own config, or else a spec with no steps yet.
ModelSpec part_of(const ModelSpec& whole, const fs::path& name, Task task,
                  std::optional<Kind> head) {
  const fs::path path = locate_model(name);
  std::optional<ModelSpec> spec = find_spec(path);
  if (spec && !spec->parts.all().empty()) spec.reset();
  if (spec && ((spec->task && spec->task != task) ||
               (spec->postprocess.head && spec->postprocess.head != head))) {
    fail(ErrorCode::invalid_config,
         "{}: {} describes another kind of model than its part in {} needs", path.native(),
         spec->config.native(), whole.config.native());
  }
  if (!spec) {
    spec.emplace();
    spec->config = whole.config;
    spec->model = path;
    // On pages, these lose fewer letters at the ends of lines than PaddleOCR's own.
    if (head == Kind::db) spec->postprocess = {.box_score = 0.5, .unclip = 1.6, .dilate = true};
  }
  spec->task = task;
  spec->postprocess.head = head;
  return *std::move(spec);
}

/// `usual`, but with the sides that the network fixes.
Size input_size(const Session& session, Size usual) {
  return session.inputs().empty() ? usual : declared_size(session.inputs()[0], 2, usual);
}

void fit_finder(const Session& session, ModelSpec& spec) {
  if (!spec.preprocess.empty()) return;
  Resize resize{.cover = Size{736, 736},
                .max = 2000,
                .only = Resize::Direction::enlarge,
                .round = Rounding::down,
                .multiple = 32,
                .round_multiple = Rounding::nearest,
                .like = Library::opencv};
  if (const Size fixed = input_size(session, {}); fixed.area() > 0)
    resize = {.size = fixed, .like = Library::opencv};
  spec.preprocess = {kBgr, resize, Normalize{kUnitScale, kImagenetMean, kImagenetStd}};
}

void fit_orienter(const Session& session, ModelSpec& spec) {
  if (!spec.preprocess.empty()) return;
  const Size size = input_size(session, {48, 192});
  spec.preprocess = {kBgr, Resize{.line = size, .max = size.width, .like = Library::opencv},
                     kAroundZero, Pad{.size = size}};
}

void fit_recognizer(const Session& session, ModelSpec& spec) {
  constexpr int kWidestLine = 3200;
  const Size fixed = input_size(session, {48, 0});
  if (spec.preprocess.empty()) {
    const Size size{fixed.height, fixed.width > 0 ? fixed.width : 320};
    spec.preprocess = {kBgr,
                       Resize{.line = size,
                              .max = fixed.width > 0 ? fixed.width : kWidestLine,
                              .like = Library::opencv},
                       kAroundZero, Pad{.size = size}};
  }
  if (fixed.width == 0) {
    // A short line needs only a little padding, and a few widths suit an engine's caches.
    std::erase_if(spec.preprocess,
                  [](const Step& step) { return std::holds_alternative<Pad>(step); });
    spec.preprocess.emplace_back(Pad{.size = Size{1, 48}});
    spec.preprocess.emplace_back(Pad{.stride = 16});
  }
  if (const fs::path& file = session.source().path;
      spec.labels.empty() && format_of(file) == "onnx") {
    const OnnxOutline outline(map_file(file).bytes);
    if (const auto found = outline.metadata.find("character"); found != outline.metadata.end())
      spec.labels = lines_of(found->second, Spaces::kept);
  }
}

}  // namespace

TextStages load_text_stages(const ModelSpec& spec, Stages& stages) {
  const bool is_alone = spec.parts.all().empty();
  const bool is_recognizer = spec.postprocess.head == Kind::ctc;
  TextStages loaded;
  if (is_alone ? !is_recognizer : !spec.parts.detect.empty()) {
    ModelSpec finder = is_alone ? spec : part_of(spec, spec.parts.detect, Task::ocr, Kind::db);
    if (!spec.preprocess.empty()) finder.preprocess = spec.preprocess;
    for (const auto setting :
         {&ModelSpec::Postprocess::threshold, &ModelSpec::Postprocess::box_score,
          &ModelSpec::Postprocess::unclip}) {
      if (spec.postprocess.*setting) finder.postprocess.*setting = spec.postprocess.*setting;
    }
    if (spec.postprocess.dilate) finder.postprocess.dilate = spec.postprocess.dilate;
    loaded.finder = &stages.add(finder, fit_finder);
  }
  if (!spec.parts.orient.empty()) {
    ModelSpec orienter = part_of(spec, spec.parts.orient, Task::classify, std::nullopt);
    if (orienter.labels.empty()) orienter.labels = {"0", "180"};
    if (orienter.labels.size() != 2)
      fail(ErrorCode::invalid_model, "{}: `orient` needs two classes, upright and upside down",
           orienter.model.native());
    loaded.orienter = &stages.add(orienter, fit_orienter);
  }
  if (is_alone ? is_recognizer : !spec.parts.recognize.empty()) {
    ModelSpec recognizer =
        is_alone ? spec : part_of(spec, spec.parts.recognize, Task::ocr, Kind::ctc);
    if (!spec.labels.empty()) {
      recognizer.labels = spec.labels;
      recognizer.labels_file = spec.labels_file;
    }
    if (spec.postprocess.space) recognizer.postprocess.space = spec.postprocess.space;
    loaded.recognizer = &stages.add(recognizer, fit_recognizer);
  }
  return loaded;
}

}  // namespace inferry
