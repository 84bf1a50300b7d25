#include "tasks/crop.hpp"
#include "tasks/flow.hpp"

namespace inferry {
namespace {

using Runs = std::vector<Request::Run>;

ModelSpec part_for(Task task, const std::filesystem::path& name) {
  ModelSpec spec = read_spec(locate_model(name));
  if (!spec.parts.all().empty())
    fail(ErrorCode::invalid_config, "{}: a chain's part must be one network", name.native());
  const bool embeds_by_classifier = task == Task::embed && spec.task == Task::classify;
  if (spec.task && spec.task != task && !embeds_by_classifier) {
    fail(ErrorCode::invalid_config, "{}: its task is {}, but the chain needs it to {}",
         name.native(), to_string(*spec.task), to_string(task));
  }
  spec.task = task;
  return spec;
}

struct ObjectChain {
  const Stage* detector = nullptr;
  std::vector<const Stage*> describers;
  double margin = 0;
  Limits limits;

  Runs describe_objects(Request& request, const Tensor& pixels) const {
    Result& result = request.result();
    Runs runs;
    for (Object& object : result.objects) {
      for (const Stage* stage : describers) {
        runs.push_back({.stage = stage,
                        .picture =
                            [this, pixels,
                             corners = outline_of(object, margin, {result.height, result.width})] {
                              return Picture(cut_out(pixels, corners, limits));
                            },
                        .then =
                            [&object](Result&& answer) {
                              if (answer.task == Task::classify)
                                object.classes = std::move(answer.classes);
                              if (answer.task == Task::embed)
                                object.embedding = std::move(answer.embedding);
                              return Runs();
                            }});
      }
    }
    return runs;
  }

  std::shared_ptr<Job> operator()(Request& request) const {
    const auto pixels = std::make_shared<Tensor>();
    return request.begin(
        {.stage = detector,
         .picture = [this, pixels,
                     &request] { return Picture(*pixels = decode(request.picture(), limits)); },
         .then =
             [this, pixels, &request](Result&& found) {
               request.result() = std::move(found);
               return describe_objects(request, *pixels);
             }});
  }
};

}  // namespace

Flow chain_flow(const ModelSpec& spec, Stages& stages) {
  const ModelSpec::Postprocess& settings = spec.postprocess;
  ModelSpec detector = spec.parts.detect.empty() ? spec : part_for(Task::detect, spec.parts.detect);
  if (settings.score) detector.postprocess.score = settings.score;
  if (settings.iou) detector.postprocess.iou = settings.iou;
  if (settings.max_objects) detector.postprocess.max_objects = settings.max_objects;
  if (settings.agnostic) detector.postprocess.agnostic = true;

  ObjectChain chain{.detector = &stages.add(detector),
                    .describers = {},
                    .margin = settings.margin,
                    .limits = stages.options().limits};
  for (const auto& [task, name] :
       {std::pair(Task::classify, spec.parts.classify), std::pair(Task::embed, spec.parts.embed)}) {
    if (name.empty()) continue;
    ModelSpec part = part_for(task, name);
    if (settings.top_k != ModelSpec::Postprocess().top_k) part.postprocess.top_k = settings.top_k;
    if (settings.normalize) part.postprocess.normalize = true;
    chain.describers.push_back(&stages.add(part));
  }
  return chain;
}

}  // namespace inferry
