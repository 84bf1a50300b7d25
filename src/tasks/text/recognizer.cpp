// The head of PP-OCR's recognisers: a class for each step along the line, with 0 for none.

#include <numeric>
#include <utility>

#include "core/words.hpp"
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

float chance_of_best(std::span<const float> logits, int best) {
  return 1 / std::accumulate(logits.begin(), logits.end(), 0.F, [&](float sum, float value) {
           return sum + std::exp(value - logits[best]);
         });
}

class TextRecognizer final : public Head {
 public:
  explicit TextRecognizer(const HeadContext& context)
      : output_(context.main_output({})), shape_(context.outputs[output_].shape) {
    const ModelSpec& spec = context.spec;
    if (shape_.size() != 3 || shape_[0] != 1)
      fail(ErrorCode::invalid_model,
           "a text recogniser's output has the shape [batch, steps, classes]");
    if (spec.labels.empty())
      fail(ErrorCode::invalid_config,
           "it has no dictionary; set `labels` to a file with a character on each line");
    shape_[1] = kAnySize;
    const bool lacks_space = Labels::fit(spec, shape_[2] - 1) && !Labels::fit(spec, shape_[2] - 2);
    labels = about("not counting the blank and the space",
                   [&] { return Labels(spec, shape_[2] - (lacks_space ? 1 : 2)); });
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
    int previous = 0;
    for (size_t start = 0; start < values.size(); start += classes) {
      const auto step = values.subspan(start, classes);
      const int id = best_of(step);
      if (id == std::exchange(previous, id) || id == 0) continue;
      const bool is_space = id > std::ssize(dictionary) || dictionary[id - 1].empty();
      letters.push_back(is_space ? " " : std::string_view(dictionary[id - 1]));
      total += has_logits ? chance_of_best(step, id) : step[id];
    }
    const float score = letters.empty() ? 0 : total / static_cast<float>(letters.size());
    // The margins of a crop often read as spaces.
    while (!letters.empty() && letters.back() == " ") letters.pop_back();
    letters.erase(letters.begin(),
                  std::ranges::find_if(letters, [](auto letter) { return letter != " "; }));
    if (letters.empty()) return;
    to_spoken_order(letters);
    const double width = mapping.original.width;
    const double height = mapping.original.height;
    result.lines.push_back(
        {joined(letters, ""), score, {{0, 0}, {width, 0}, {width, height}, {0, height}}});
  }

 private:
  size_t output_;
  Shape shape_;
};

}  // namespace

std::unique_ptr<Head> make_text_recognizer(const HeadContext& context) {
  return std::make_unique<TextRecognizer>(context);
}

}  // namespace inferry
