#pragma once

// The one request and reply below all transports.

#include <variant>

#include "inferry/model.hpp"
#include "serve/refusal.hpp"

namespace inferry::serve {

using Clock = std::chrono::steady_clock;

/// The input that stands for whichever takes a model's pictures, and the output with their answers.
constexpr std::string_view kPictureInput = "image";
constexpr std::string_view kResultOutput = "result";
/// The most inputs, and the most outputs, that a request may name.
constexpr size_t kMaxTensors = 1024;
constexpr size_t kMaxRank = 32;

/// A value of a request's parameter. Text also stands for the number that it spells.
using Parameter = std::variant<double, std::string_view>;

/// Refuses the parameters of an input or output that cannot be ignored.
void check_parameter(std::string_view key);
void check_picture_count(int64_t count, int limit);

struct Input {
  std::string name{};  ///< Empty for the model's only input, or for the one that takes pictures.
  /// For an input that does not take bytes, a tensor of bytes holds pictures.
  Tensor tensor{};
  std::vector<Picture> pictures{};  ///< In place of the tensor.
  bool is_text = false;             ///< JSON's strings, in which pictures are base64.
  bool is_base64 = false;           ///< Text that is base64 whatever it holds.
  bool is_untyped = false;          ///< JSON's numbers, which take the input's dtype.
  bool is_raw = false;              ///< uint8 that holds the bytes of the whole input.
};

struct Output {
  std::string name{};
  int classes = 0;  ///< How many "score:index:label" to give in place of the values.
  std::optional<bool> is_binary{};  ///< Only HTTP has a choice.
  Tensor tensor{};                  ///< In a reply.

  void set(std::string_view key, const Parameter& value);
};

struct Request {
  std::string model{};
  std::string version{};  ///< Empty for the latest.
  std::string id{};
  std::vector<Input> inputs{};
  std::vector<Output> outputs{};  ///< Empty for all, or for the answers if the inputs are pictures.
  Filters filters{};

  /// Ignores the keys that it does not know, and says whether it knew this one.
  bool set(std::string_view key, const Parameter& value);
};

struct Reply {
  std::string model{};
  std::string version{};
  std::string id{};
  std::optional<Refusal> refusal{};
  std::vector<Output> outputs{};  ///< Answers are one output, with each picture's JSON as bytes.
  bool has_answers = false;
  std::optional<Refusal> first_failure{};  ///< Of a picture, whose answer also says so.
  Timing timing{};
};

using Done = std::function<void(Reply)>;

}  // namespace inferry::serve
