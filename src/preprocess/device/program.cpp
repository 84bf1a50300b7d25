#include "preprocess/device/program.hpp"

#include <bit>

#include "core/buffer.hpp"
#include "core/elements.hpp"
#include "core/fail.hpp"
#include "core/gpu.hpp"
#include "core/overloaded.hpp"
#include "kernels/tiles.hpp"
#include "preprocess/geometry.hpp"

namespace inferry {
namespace {

using kernels::Program;
using kernels::Stage;

// Leaves room for two blocks on a Turing multiprocessor, and five or more on an A100's or H100's.
constexpr int64_t kMostSharedBytes = 32 << 10;
constexpr Size kLargestTile{32, 128};
constexpr int kWarpWidth = 32;
constexpr int64_t kAlignment = 16;

int32_t weight_bits(const Pass& pass, size_t output, size_t tap) {
  if (pass.words.empty()) return std::bit_cast<int32_t>(pass.weights[output * pass.taps + tap]);
  const bool is_split = pass.arithmetic == Arithmetic::split_bytes;
  const int32_t* words = &pass.words[output * pass.words_each() + tap / 2 * (is_split ? 2 : 1)];
  const auto half = [&](int32_t word) { return static_cast<int16_t>(word >> (tap % 2 * 16)); };
  return is_split ? half(words[0]) * 256 + half(words[1]) : half(words[0]);
}

/// Translates the stages one by one, following the size of the window.
struct Translation {
  Size size;
  std::vector<Stage> stages{};
  std::vector<int32_t> tables{};

  Stage& add(Stage::Kind kind, Size output, const RawColor& fill = {}) {
    const auto [red, green, blue] = rounded_bytes(fill);
    return stages.emplace_back(
        Stage{.kind = kind, .input = std::exchange(size, output), .fill = {red, green, blue}});
  }

  void operator()(const Pass& pass) {
    Stage& stage = pass.axis == Axis::x ? add(Stage::Kind::across, {size.height, pass.outputs})
                                        : add(Stage::Kind::down, {pass.outputs, size.width});
    const bool is_split = pass.arithmetic == Arithmetic::split_bytes;
    stage.pass = {.arithmetic = is_split ? Arithmetic::bytes : pass.arithmetic,
                  .outputs = pass.outputs,
                  .taps = pass.taps,
                  .shift = pass.shift,
                  .bias = pass.bias,
                  .scale = pass.scale,
                  .table = std::ssize(tables)};
    tables.insert(tables.end(), pass.first.begin(), pass.first.begin() + pass.outputs);
    for (int tap = 0; tap < pass.taps; ++tap) {
      for (int i = 0; i < pass.outputs; ++i) tables.push_back(weight_bits(pass, i, tap));
    }
  }

  void operator()(const Border& border) {
    add(Stage::Kind::border, border.size, border.fill).content = border.content;
  }

  void operator()(const Warping& warp) {
    Stage& stage = add(Stage::Kind::warp, warp.output.size(), warp.fill);
    stage.content = warp.input;
    stage.warp = {.to_input = {},
                  .output_left = warp.output.left,
                  .output_top = warp.output.top,
                  .taps = warp.taps(),
                  .is_affine = warp.is_affine(),
                  .replicates = warp.border == Warp::Border::replicate};
    std::ranges::transform(warp.to_input, stage.warp.to_input.begin(),
                           [](double factor) { return static_cast<float>(factor); });
  }

  void operator()(const ToGrey& grey) {
    add(Stage::Kind::grey, size).grey =
        is_pillow(grey.like)
            ? Stage::Grey::pillow
            : (grey.like == Library::opencv ? Stage::Grey::opencv : Stage::Grey::torchvision);
  }
};

int64_t cell_bytes(const Stage& stage) {
  if (stage.pass.arithmetic == Arithmetic::to_floats) return 4 * sizeof(float);
  return stage.pass.arithmetic == Arithmetic::to_shorts ? 4 * sizeof(int16_t) : 4;
}

int parts(int length, int each) { return (length + each - 1) / each; }

/// Sets the tiles, and returns the memory that the largest needs. The axes are independent, so one
/// row and one column of strips stand for all tiles.
int64_t cut_into_tiles(Program& program, Size tile) {
  const Size all = program.content.size();
  program.tile = tile;
  program.tiles_across = parts(all.width, tile.width);
  program.tiles = program.tiles_across * parts(all.height, tile.height);
  std::array<int64_t, 2> buffers{};
  for (int index = 0; index + 1 < program.stage_count; ++index) {
    Size most;
    const auto area = [&](Rect strip) {
      return kernels::output_area(program, index, intersection(strip, whole(all)));
    };
    for (int left = 0; left < all.width; left += tile.width)
      most.width = std::max(most.width, area({left, 0, tile.width, all.height}).width);
    for (int top = 0; top < all.height; top += tile.height)
      most.height = std::max(most.height, area({0, top, all.width, tile.height}).height);
    buffers[index % 2] =
        std::max(buffers[index % 2], most.area() * cell_bytes(program.stages[index]));
  }
  program.second_buffer = round_up(buffers[0], kAlignment);
  return program.second_buffer + buffers[1];
}

/// Takes the largest tiles that fit shared memory, or else the whole picture as one.
int64_t choose_tiles(Program& program) {
  const Size all = program.content.size();
  // Each tile of a warp may read all of its input, which would be made anew for every one.
  const bool warps_later =
      std::any_of(program.stages + 1, program.stages + program.stage_count,
                  [](const Stage& one) { return one.kind == Stage::Kind::warp; });
  Size tile{std::min(all.height, kLargestTile.height), std::min(all.width, kLargestTile.width)};
  while (!warps_later) {
    if (const int64_t bytes = cut_into_tiles(program, tile); bytes <= kMostSharedBytes)
      return bytes;
    if (tile.area() == 1) break;
    int& side = tile.width > kWarpWidth || tile.width > 4 * tile.height || tile.height == 1
                    ? tile.width
                    : tile.height;
    side = static_cast<int>(std::bit_floor(static_cast<unsigned>(side - 1)));
  }
  return cut_into_tiles(program, all);
}

}  // namespace

kernels::Elements fill_elements(const RawColor& color, const OutputTransform& output) {
  kernels::Elements elements{};
  for (size_t c = 0; c < elements.size(); ++c) {
    const float value = output.value(color, c);
    switch (output.format.dtype) {
      case DType::float32: elements[c] = std::bit_cast<uint32_t>(value); break;
      case DType::float16: elements[c] = convert_element<Float16>(value).bits; break;
      default: elements[c] = convert_element<uint8_t>(std::nearbyint(value)); break;
    }
  }
  return elements;
}

DeviceProgram::DeviceProgram(const Plan& plan, const OutputTransform& output, Gpu& gpu) {
  // The kernel counts the pixels of a tile in an int.
  const auto check_area = [](Size size) {
    if (size.area() > std::numeric_limits<int>::max() / 2)
      fail(ErrorCode::limit_exceeded, "a GPU cannot preprocess {} pixels at once", size.area());
  };
  Translation translation{.size = plan.window.size()};
  for (const RowStage& stage : plan.stages) {
    std::visit(translation, stage);
    check_area(translation.size);
  }
  if (plan.stages.empty()) translation.add(Stage::Kind::border, translation.size);
  std::vector<kernels::Fill> fills;
  fills.reserve(plan.fills.size());
  for (const Fill& fill : plan.fills)
    fills.push_back({fill.rect, fill_elements(fill.color, output)});

  const auto& [size, stages, tables] = translation;
  program = {.stages = stages.data(),
             .tables = tables.data(),
             .stage_count = static_cast<int>(stages.size()),
             .fill_count = static_cast<int>(fills.size()),
             .output = plan.mapping.output,
             .content = plan.mapping.content};
  if (const int64_t bytes = choose_tiles(program); bytes <= kMostSharedBytes) {
    shared_bytes = static_cast<int>(bytes);
  } else {
    scratch_bytes = bytes;
  }

  const std::array pieces = {std::as_bytes(std::span(stages)), std::as_bytes(std::span(fills)),
                             std::as_bytes(std::span(tables))};
  const int64_t fills_at = std::ssize(pieces[0]);
  const int64_t tables_at = fills_at + std::ssize(pieces[1]);
  const Tensor pinned = gpu.pinned({tables_at + std::ssize(pieces[2])}, DType::uint8);
  auto* next = static_cast<std::byte*>(pinned.address());
  for (const auto piece : pieces) next = std::ranges::copy(piece, next).out;
  memory = gpu.upload(pinned);
  const auto* start = static_cast<const uint8_t*>(memory.address());
  program.stages = reinterpret_cast<const Stage*>(start);
  program.fills = reinterpret_cast<const kernels::Fill*>(start + fills_at);
  program.tables = reinterpret_cast<const int32_t*>(start + tables_at);
}

}  // namespace inferry
