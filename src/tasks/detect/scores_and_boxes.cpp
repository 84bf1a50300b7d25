// Detectors with one output for boxes and another for their scores.

#include <algorithm>
#include <numeric>

#include "core/words.hpp"
#include "tasks/detect/layout.hpp"
#include "tasks/heads/kernels.hpp"

namespace inferry {
namespace {

struct Pair {
  size_t boxes = 0;
  size_t scores = 0;
  Shape boxes_shape;
  Shape scores_shape;
  bool is_class_first = false;
  int64_t classes = 0;

  explicit Pair(const HeadContext& context) {
    const auto& outputs = context.outputs;
    const auto holds_boxes = [&](size_t i) {
      const Shape& shape = outputs[i].shape;
      return shape.size() >= 3 && shape[0] == 1 && shape.back() == 4 &&
             (shape.size() == 3 || (shape.size() == 4 && shape[2] == 1));
    };
    const auto is_named = [&](size_t i, std::string_view word) {
      return lowercase(outputs[i].name).find(word) != std::string::npos;
    };
    std::vector<std::pair<size_t, size_t>> fits;
    for (size_t i = 0; i < outputs.size(); ++i) {
      for (size_t j = 0; j < outputs.size(); ++j) {
        const Shape& other = outputs[j].shape;
        if (i != j && holds_boxes(i) && other.size() == 3 && other[0] == 1 &&
            (other[1] == outputs[i].shape[1] || other[2] == outputs[i].shape[1]))
          fits.emplace_back(i, j);
      }
    }
    // Four classes, or further outputs, leave only the names to go by.
    const auto keep_if_any = [&](const auto& is_likely) {
      if (std::ranges::any_of(fits, is_likely)) std::erase_if(fits, std::not_fn(is_likely));
    };
    keep_if_any([&](auto fit) { return is_named(fit.first, "box"); });
    keep_if_any([&](auto fit) {
      return is_named(fit.second, "score") || outputs[fit.second].name == "logits";
    });
    if (fits.size() != 1) {
      fail(ErrorCode::invalid_model,
           "this head takes one output of shape [batch, places, 4] and one of [batch, places, "
           "classes]");
    }
    std::tie(boxes, scores) = fits[0];
    const Shape& shape = outputs[scores].shape;
    const int64_t places = outputs[boxes].shape[1];
    is_class_first = shape[1] != places || (shape[2] == places && context.spec.postprocess.head ==
                                                                      ModelSpec::Head::paddle);
    classes = shape[is_class_first ? 1 : 2];
    if (classes < 1) fail(ErrorCode::invalid_model, "its scores have no classes");
    boxes_shape = with_any(outputs[boxes].shape, {1});
    scores_shape = with_any(shape, {is_class_first ? 2 : 1});
  }

  /// Boxes, and scores for as many places.
  std::pair<Tensor, Tensor> read(std::span<const Tensor> outputs) const {
    const Tensor all = floats(outputs, boxes, boxes_shape);
    Shape shape = scores_shape;
    shape[is_class_first ? 2 : 1] = all.shape()[1];
    return {all, floats(outputs, scores, shape)};
  }

  /// [places, classes], each row summing to 1.
  Tensor softmax(const Tensor& logits) const {
    Tensor chances = (is_class_first ? logits.permute({0, 2, 1}) : logits).clone();
    const auto values = chances.values<float>();
    for (size_t start = 0; start < values.size(); start += classes) {
      const auto row = values.subspan(start, classes);
      const float best = row[best_of(row)];
      float total = 0;
      for (float& value : row) total += value = std::exp(value - best);
      for (float& value : row) value /= total;
    }
    return chances;
  }

  /// A candidate for every class of every place that scores enough.
  Candidates each_class(std::span<const Tensor> outputs, Activation activation,
                        float threshold) const {
    auto [all_boxes, all_scores] = read(outputs);
    const bool is_logit = activation == Activation::sigmoid;
    const bool is_planar = is_class_first && activation != Activation::softmax;
    if (activation == Activation::softmax) all_scores = softmax(all_scores);
    const auto values = all_scores.values<const float>();
    const auto* corners = all_boxes.data<const float>();
    const int64_t places = all_boxes.shape()[1];
    Candidates found;
    for_each_above(values, is_logit ? static_cast<float>(logit(threshold)) : threshold,
                   [&](int64_t index) {
                     const int64_t place = is_planar ? index % places : index / classes;
                     const auto id = static_cast<int>(is_planar ? index / places : index % classes);
                     found.all.push_back({is_logit ? sigmoid(values[index]) : values[index], id,
                                          place, four_at(corners + 4 * place)});
                   });
    return found;
  }
};

bool names_background(const ModelSpec& spec) {
  return !spec.labels.empty() && lowercase(spec.labels[0]).find("background") != std::string::npos;
}

/// Scores that sum to 1 at every place include one for there being nothing.
bool are_exhaustive(const Tensor& scores, const Pair& pair) {
  constexpr int64_t kPlacesTried = 32;
  const Tensor rows = (pair.is_class_first ? scores.permute({0, 2, 1}) : scores).select(0, 0);
  const Tensor some = rows.slice(0, 0, std::min(rows.shape()[0], kPlacesTried)).contiguous();
  const auto values = some.values<const float>();
  for (size_t start = 0; start < values.size(); start += pair.classes) {
    if (!are_probabilities(values.subspan(start, pair.classes))) return false;
  }
  return pair.classes > 1;
}

/// Ultralytics' RT-DETR: a box and each class's score, or in later exports the best score and its
/// class.
BoxLayout::Reader one_table_reader(const HeadContext& context, BoxLayout& layout) {
  const Shape& shape = context.outputs[0].shape;
  if (shape.size() != 3 || shape[0] != 1 || shape[2] < 5)
    fail(ErrorCode::invalid_model,
         "this head takes logits and boxes, or [batch, queries, 4 + classes]");
  if (shape[2] != 6) layout.classes = shape[2] - 4;
  return [shape = with_any(shape, {1})](auto outputs, Size /*input*/, float threshold) {
    const Tensor table = floats(outputs, 0, shape);
    const auto values = table.values<const float>();
    const auto width = static_cast<size_t>(shape[2]);
    bool has_ids = width == 6;
    for (size_t i = 5; has_ids && i < values.size(); i += width)
      has_ids = values[i] == std::floor(values[i]);
    Candidates found;
    for (size_t start = 0; start < values.size(); start += width) {
      const float* row = &values[start];
      const int id = has_ids ? class_id(row[5]) : best_of({row + 4, width - 4});
      const float score = row[has_ids ? 4 : 4 + id];
      if (score > threshold)
        found.all.push_back({score, id, static_cast<int64_t>(start / width), four_at(row)});
    }
    return found;
  };
}

}  // namespace

BoxLayout boxes_layout(const HeadContext& context) {
  const Pair pair(context);
  const ModelSpec& spec = context.spec;
  const Activation activation = spec.postprocess.activation;
  std::optional<bool> background = spec.postprocess.background;
  if (!background && (!spec.labels.empty() || activation == Activation::softmax))
    background = spec.labels.empty() || names_background(spec);
  const auto read = [=](auto outputs, Size /*input*/, float threshold) {
    Candidates found = pair.each_class(outputs, activation, threshold);
    constexpr float kRounding = 1.01F;
    if (activation == Activation::automatic &&
        std::ranges::any_of(found.all,
                            [](const Candidate& one) { return one.score > kRounding; })) {
      fail(ErrorCode::invalid_config,
           "the network's scores pass 1; set postprocess.activation to sigmoid, softmax or none");
    }
    if (background ? *background : are_exhaustive(pair.read(outputs).second, pair))
      std::erase_if(found.all, [](const Candidate& one) { return one.id == 0; });
    return found;
  };
  return {.read = read, .classes = pair.classes, .units = std::nullopt, .score = 0.5, .iou = 0.45};
}

BoxLayout detr_layout(const HeadContext& context) {
  BoxLayout layout{.format = BoxFormat::cxcywh,
                   .units = BoxUnits::fractions,
                   .score = 0.5,
                   .ignores_padding = true};
  if (context.outputs.size() == 1) {
    layout.read = one_table_reader(context, layout);
    return layout;
  }
  const Pair pair(context);
  Activation activation = context.spec.postprocess.activation;
  if (activation == Activation::automatic) {
    if (context.spec.labels.empty()) {
      fail(ErrorCode::invalid_config,
           "without labels, set postprocess.activation: softmax if the last class is no object, "
           "or else sigmoid");
    }
    activation =
        Labels::fit(context.spec, pair.classes - 1) ? Activation::softmax : Activation::sigmoid;
  }
  layout.max_objects = static_cast<int>(context.outputs[pair.boxes].shape[1]);
  if (activation != Activation::softmax) {
    layout.classes = pair.classes;
    layout.read = [=](auto outputs, Size /*input*/, float threshold) {
      return pair.each_class(outputs, activation, threshold);
    };
    return layout;
  }
  if (pair.classes < 2)
    fail(ErrorCode::invalid_model, "its logits have only the class of no object");
  layout.classes = pair.classes - 1;
  layout.read = [pair](std::span<const Tensor> outputs, Size /*input*/, float threshold) {
    const auto [boxes, logits] = pair.read(outputs);
    const Tensor chances = pair.softmax(logits);
    Candidates found;
    for (int64_t query = 0; query < boxes.shape()[1]; ++query) {
      const float* row = chances.data<const float>() + query * pair.classes;
      const int id = best_of({row, static_cast<size_t>(pair.classes - 1)});
      if (row[id] > threshold)
        found.all.push_back({row[id], id, query, four_at(boxes.data<const float>() + 4 * query)});
    }
    return found;
  };
  return layout;
}

}  // namespace inferry
