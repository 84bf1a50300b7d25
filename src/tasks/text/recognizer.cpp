// The head of PP-OCR's recognisers: a class for each step along the line, with 0 for none.

#include <numeric>
#include <utility>

#include "core/words.hpp"
#include "tasks/crop.hpp"
#include "tasks/heads/head.hpp"
#include "tasks/heads/kernels.hpp"
#include "tasks/text/order.hpp"

namespace inferry {
namespace {

using Letters = std::vector<std::string_view>;

bool runs_rightward(std::string_view letter) {
  const auto first = static_cast<unsigned char>(letter[0]);
  const bool is_two_byte_letter = first >= 0xC3 && first < 0xE0;
  return (std::isalnum(first) != 0 || is_two_byte_letter) && !runs_leftward(letter);
}

/// The network reads from left to right, but text is stored in the order in which it is spoken.
void to_spoken_order(Letters& letters) {
  const auto leftward = std::ranges::count_if(letters, runs_leftward);
  if (leftward == 0) return;
  const auto is_latin = [](std::string_view letter) {
    return std::isalpha(static_cast<unsigned char>(letter[0])) != 0;
  };
  const bool is_mostly_leftward = leftward >= std::ranges::count_if(letters, is_latin);
  if (is_mostly_leftward) std::ranges::reverse(letters);
  const auto is_main = is_mostly_leftward ? runs_leftward : runs_rightward;
  const auto is_inset = is_mostly_leftward ? runs_rightward : runs_leftward;
  for (auto start = letters.begin();
       (start = std::find_if(start, letters.end(), is_inset)) != letters.end();) {
    auto end = std::find_if(start, letters.end(), is_main);
    while (!is_inset(end[-1])) --end;
    std::reverse(start, end);
    start = end;
  }
}

float chance_of(std::span<const float> logits, size_t id) {
  return 1 / std::accumulate(logits.begin(), logits.end(), 0.F, [&](float sum, float value) {
           return sum + std::exp(value - logits[id]);
         });
}

/// Letters of up to two bytes are of scripts that put spaces between their words.
bool may_stand_by_space(std::string_view letter) { return letter.size() <= 2 && letter != " "; }

class TextRecognizer final : public Head {
 public:
  explicit TextRecognizer(const HeadContext& context)
      : output_(context.main_output({})),
        shape_(context.outputs[output_].shape),
        space_(context.spec.postprocess.space.value_or(0.1)) {
    const ModelSpec& spec = context.spec;
    if (shape_.size() != 3 || shape_[0] != 1)
      fail(ErrorCode::invalid_model,
           "a text recogniser's output has the shape [batch, steps, classes]");
    if (spec.labels.empty())
      fail(ErrorCode::invalid_config,
           "it has no dictionary; set `labels` to a file with a character on each line");
    shape_[1] = kAnySize;
    has_space_ = Labels::fit(spec, shape_[2] - 2) || !Labels::fit(spec, shape_[2] - 1);
    labels = about("not counting the blank and the space",
                   [&] { return Labels(spec, shape_[2] - (has_space_ ? 2 : 1)); });
  }

  void decode(std::span<const Tensor> outputs, const Mapping& mapping,
              const Selection& /*selection*/, Result& result) const override {
    const Tensor tensor = floats(outputs, output_, shape_);
    const auto values = tensor.values<const float>();
    const auto classes = static_cast<size_t>(shape_[2]);
    const bool has_logits = !values.empty() && !are_probabilities(values.first(classes));
    if (has_logits && has_nan(values)) fail_not_finite();
    const auto& dictionary = labels.names();
    Letters letters;
    float total = 0;
    int count = 0;
    int previous = 0;
    bool has_gap = false;
    for (size_t start = 0; start < values.size(); start += classes) {
      const auto step = values.subspan(start, classes);
      const auto chance = [&](size_t id) { return has_logits ? chance_of(step, id) : step[id]; };
      const int id = best_of(step);
      // In a tight crop a space often comes second to the blank, and the words would run together.
      if (id == 0 && has_space_ && chance(classes - 1) > space_) has_gap = true;
      if (id == std::exchange(previous, id) || id == 0) continue;
      const bool is_space = id > std::ssize(dictionary) || dictionary[id - 1].empty();
      const std::string_view letter = is_space ? " " : std::string_view(dictionary[id - 1]);
      if (std::exchange(has_gap, false) && count > 0 && may_stand_by_space(letters.back()) &&
          may_stand_by_space(letter))
        letters.emplace_back(" ");
      letters.push_back(letter);
      total += chance(id);
      ++count;
    }
    const float score = total / static_cast<float>(std::max(count, 1));
    // The margins of a crop often read as spaces.
    while (!letters.empty() && letters.back() == " ") letters.pop_back();
    letters.erase(letters.begin(),
                  std::ranges::find_if(letters, [](auto letter) { return letter != " "; }));
    if (letters.empty()) return;
    to_spoken_order(letters);
    result.lines.push_back({joined(letters, ""), score, corners_of(mapping.original)});
  }

 private:
  size_t output_;
  Shape shape_;
  double space_;
  bool has_space_;  // As its last class.
};

}  // namespace

std::unique_ptr<Head> make_text_recognizer(const HeadContext& context) {
  return std::make_unique<TextRecognizer>(context);
}

}  // namespace inferry
