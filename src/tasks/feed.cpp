#include "tasks/feed.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/words.hpp"
#include "preprocess/geometry.hpp"
#include "preprocess/size_range.hpp"
#include "runtime/converters.hpp"

namespace inferry {
namespace {

// In the order of Feed::Role, after the pixels.
constexpr std::array<std::string_view, 4> kDescribingInputs = {"pixel_mask", "scale_factor",
                                                               "im_shape", "im_size"};

TensorFormat tensor_format(const ModelSpec& spec, const TensorInfo& input) {
  return {spec.input.dtype.value_or(input.dtype.value_or(DType::float32)), spec.input.layout};
}

/// What the steps make of any square, or nothing if that depends on the square.
std::optional<Size> size_for_squares(const Pipeline& pipeline) {
  try {
    const Size size = pipeline.output_size({256, 256});
    if (size == pipeline.output_size({1024, 1024})) return size;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a limit or a crop rules these out.
  }
  return std::nullopt;
}

}  // namespace

Size declared_size(const TensorInfo& input, size_t axis, Size size) {
  if (!input.shape || input.shape->size() < axis + 2) return size;
  const auto side = [&](size_t index, int otherwise) {
    const int64_t fixed = (*input.shape)[index].size;
    return fixed > 0 ? static_cast<int>(std::min<int64_t>(fixed, Limits::kMaxSide)) : otherwise;
  };
  return {side(axis, size.height), side(axis + 1, size.width)};
}

Feed::Feed(const ModelSpec& spec, const Session& session, const PreprocessOptions& options)
    : inputs_(session.inputs()),
      roles_(roles_of(session)),
      pipeline_(spec.preprocess, tensor_format(spec, inputs_[pixels_index()]), options),
      trial_(checked_trial()) {}

Feed::Role Feed::role_of(const TensorInfo& input) {
  const auto found = std::ranges::find(kDescribingInputs, input.name);
  return found == kDescribingInputs.end()
             ? Role::pixels
             : static_cast<Role>(found - kDescribingInputs.begin() + 1);
}

std::vector<Feed::Role> Feed::roles_of(const Session& session) {
  std::vector<Role> roles;
  std::vector<std::string> others;
  for (const TensorInfo& input : session.inputs()) {
    if (roles.emplace_back(role_of(input)) == Role::pixels) others.push_back(input.name);
  }
  if (others.size() != 1) {
    fail(ErrorCode::invalid_model,
         "a model has one input for the picture, and perhaps {}; but this network has {} ({})",
         joined(kDescribingInputs), others.size(), joined(others));
  }
  return roles;
}

size_t Feed::pixels_index() const {
  return std::ranges::find(roles_, Role::pixels) - roles_.begin();
}

bool Feed::gives_scale() const {
  return std::ranges::any_of(
      roles_, [](Role role) { return role == Role::scale_factor || role == Role::im_size; });
}

Mapping Feed::checked_trial() const {
  TensorInfo input = inputs_[pixels_index()];
  const size_t height_axis = pipeline_.chain().output.format.layout == Layout::nchw ? 2 : 1;
  // Where the steps keep sizes apart, the user may have pictures of just the right one.
  const Size size =
      size_for_squares(pipeline_).value_or(declared_size(input, height_axis, {256, 256}));
  if (input.shape && !input.shape->empty()) {
    input.shape->front().size = Dimension::kDynamic;
    about(std::format("its preprocessing does not suit input '{}'", input.name),
          [&] { check_shape(pipeline_.batch_shape(1, size), input); });
  }
  return {.original = size, .output = size, .content = whole(size), .matrix = translation(0, 0)};
}

std::vector<Job::Input> Feed::shapes(const Mapping& mapping) const {
  std::vector<Job::Input> all;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (roles_[i] == Role::pixels) {
      all.push_back(
          {pipeline_.batch_shape(1, mapping.output), pipeline_.chain().output.format.dtype});
    } else if (roles_[i] == Role::pixel_mask) {
      // Some exports fix the size of the mask, which the network scales to its features.
      const Size size = declared_size(inputs_[i], 1, mapping.output);
      all.push_back({{1, size.height, size.width}, inputs_[i].dtype.value_or(DType::int64)});
    } else {
      all.push_back({{1, 2}, inputs_[i].dtype.value_or(DType::float32)});
    }
  }
  return all;
}

void Feed::describe(const Mapping& mapping, std::span<const Tensor> inputs) const {
  const auto set_pair = [](const Tensor& input, double y, double x) {
    input.copy_from(Tensor::of<double>({y, x}, {1, 2}));
  };
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor& input = inputs[i];
    switch (roles_[i]) {
      case Role::pixels: break;
      case Role::scale_factor: set_pair(input, 1 / mapping.matrix[4], 1 / mapping.matrix[0]); break;
      case Role::im_shape: set_pair(input, mapping.content.height, mapping.content.width); break;
      case Role::im_size: set_pair(input, mapping.original.height, mapping.original.width); break;
      case Role::pixel_mask: {
        const Tensor mask = Tensor::zeros(input.shape(), DType::uint8);
        const int64_t height = input.shape()[1];
        const int64_t width = input.shape()[2];
        const Rect content = mapping.content;
        const auto row = [&](int y) { return y * height / mapping.output.height; };
        const auto column = [&](int x) { return x * width / mapping.output.width; };
        for (int64_t y = row(content.top); y < row(content.bottom()); ++y) {
          uint8_t* line = mask.data<uint8_t>() + y * width;
          std::fill(line + column(content.left), line + column(content.right()), 1);
        }
        input.copy_from(mask);
      }
    }
  }
}

Staged Feed::write(Prepared picture, std::span<const Tensor> inputs) const {
  describe(picture.mapping(), inputs);
  return pipeline_.write(std::move(picture), inputs[pixels_index()], 0);
}

ShapeRange Feed::range_of(const TensorInfo& input, const ModelSpec& spec, int64_t rows,
                          bool has_final_steps) {
  const Role role = role_of(input);
  if (role != Role::pixels && role != Role::pixel_mask) return {{1, 2}, {rows, 2}, {rows, 2}};
  const Pipeline pipeline(spec.preprocess, {.layout = spec.input.layout}, {});
  constexpr Size kOpen{Dimension::kDynamic, Dimension::kDynamic};
  const auto known = has_final_steps ? size_range(pipeline.chain()) : std::nullopt;
  const SizeRange sizes = known.value_or(SizeRange{kOpen, kOpen, kOpen});
  const auto shape = [&](int64_t count, Size size) {
    return role == Role::pixels ? pipeline.batch_shape(count, size)
                                : Shape{count, size.height, size.width};
  };
  return {shape(1, sizes.least), shape(rows, sizes.usual), shape(rows, sizes.most)};
}

std::vector<Tensor> Feed::blanks(int64_t rows) const {
  std::vector<Tensor> batch;
  for (auto [shape, dtype] : shapes(trial_)) {
    shape[0] = rows;
    batch.push_back(Tensor::zeros(shape, dtype));
  }
  std::vector<Tensor> row(batch.size());
  for (int64_t index = 0; index < rows; ++index) {
    for (size_t i = 0; i < batch.size(); ++i) row[i] = batch[i].slice(0, index, index + 1);
    describe(trial_, row);
  }
  return batch;
}

}  // namespace inferry
