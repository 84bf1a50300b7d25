#pragma once

// The fused kernel. A block takes a tile of one picture through every stage: the first reads the
// source, the last writes the batch, and what lies between stays in shared memory.

#include "kernels/resample.hpp"
#include "kernels/tiles.hpp"
#include "kernels/warp.hpp"

namespace inferry::kernels {

INFERRY_KERNEL int grey_level(Stage::Grey like, const Pixel& pixel) {
  if (like == Stage::Grey::torchvision) {
    const auto channel = [&](int c) { return static_cast<float>(pixel[c]); };
    return static_cast<int>(
        fmaf(channel(2), 0.114F, fmaf(channel(1), 0.587F, channel(0) * 0.2989F)));
  }
  const int extra = like == Stage::Grey::opencv ? 1 : 0;
  return (pixel[0] * (19595 + extra) + pixel[1] * 38470 + pixel[2] * (7471 - extra) + 32768) >> 16;
}

template <class Reader>
INFERRY_KERNEL Pixel single_pixel(const Stage& stage, const Reader& read, int x, int y) {
  if (stage.kind == Stage::Kind::warp) return warped(stage, read, x, y);
  x -= stage.content.left;
  y -= stage.content.top;
  if (x < 0 || y < 0 || x >= stage.input.width || y >= stage.input.height) return stage.fill;
  const Pixel pixel = read(x, y);
  if (stage.kind == Stage::Kind::border) return pixel;
  const int level = grey_level(stage.grey, pixel);
  return {level, level, level};
}

/// One thread's part of one stage of a tile.
struct StageWork {
  const Stage& stage;
  const int32_t* tables;
  ByteWriter writer;
  int thread;

  template <bool kAcross, Arithmetic kArithmetic, class Reader, class Writer>
  INFERRY_KERNEL void pass(const Reader& read, const Writer& to) const {
    resample<kAcross, kArithmetic>(stage, tables, read, to, writer.cells.area, thread);
  }

  template <class Reader>
  INFERRY_KERNEL void operator()(const Reader& read) const {
    const auto [memory, area] = writer.cells;
    if (stage.kind == Stage::Kind::down) {
      pass<false, Arithmetic::bytes>(read, writer);
    } else if (stage.kind != Stage::Kind::across) {
      for (int item = thread; item < area.width * area.height; item += kBlockThreads) {
        const int x = area.left + item % area.width;
        const int y = area.top + item / area.width;
        writer.write(x, y, single_pixel(stage, read, x, y));
      }
    } else if (stage.pass.arithmetic == Arithmetic::to_shorts) {
      pass<true, Arithmetic::to_shorts>(read, Cells<int16_t>{memory, area});
    } else if (stage.pass.arithmetic == Arithmetic::to_floats) {
      pass<true, Arithmetic::to_floats>(read, Cells<float>{memory, area});
    } else {
      pass<true, Arithmetic::bytes>(read, writer);
    }
  }

  INFERRY_KERNEL void from_cells(uint8_t* memory, Rect area) const {
    switch (stage.pass.arithmetic) {
      case Arithmetic::from_shorts:
        pass<false, Arithmetic::from_shorts>(Cells<int16_t>{memory, area}, writer);
        break;
      case Arithmetic::from_shorts_linear:
        pass<false, Arithmetic::from_shorts_linear>(Cells<int16_t>{memory, area}, writer);
        break;
      case Arithmetic::from_floats:
        pass<false, Arithmetic::from_floats>(Cells<float>{memory, area}, writer);
        break;
      default: (*this)(Cells<uint8_t>{memory, area}); break;
    }
  }
};

template <class Team>
INFERRY_KERNEL void run_tile(const PictureWork& picture, const SlotWriter& slot, Rect tile,
                             const Team& team) {
  const Program& program = picture.program;
  uint8_t* const memory = picture.scratch != nullptr ? picture.scratch : team.shared;
  const auto buffer = [&](int index) { return memory + index % 2 * program.second_buffer; };
  Rect before{};
  for (int index = 0; index < program.stage_count; ++index) {
    const Rect area = output_area(program, index, tile);
    if (is_empty(area)) continue;
    const ByteWriter writer{
        index + 1 == program.stage_count, {buffer(index), area}, slot, program.content};
    team.each([&](int thread) {
      const StageWork work{program.stages[index], program.tables, writer, thread};
      if (index == 0) {
        with_reader(picture.source, work);
      } else {
        work.from_cells(buffer(index - 1), before);
      }
    });
    before = area;
  }
}

/// The padding of a picture, of which this block is `part` of `parts`.
INFERRY_KERNEL void fill_padding(const Program& program, const Elements& batch_fill,
                                 const SlotWriter& slot, int part, int parts, int thread) {
  constexpr int kWarp = 32;
  constexpr int kRows = kBlockThreads / kWarp;
  const Size own = program.output;
  const Size all = slot.format.slot;
  for (int i = -2; i < program.fill_count; ++i) {
    const Rect beyond = i == -1 ? Rect{0, own.height, all.width, all.height - own.height}
                                : Rect{own.width, 0, all.width - own.width, own.height};
    const auto [rect, elements] = i < 0 ? Fill{beyond, batch_fill} : program.fills[i];
    if (is_empty(rect)) continue;
    for (int y = part * kRows + thread / kWarp; y < rect.height; y += parts * kRows) {
      for (int x = thread % kWarp; x < rect.width; x += kWarp)
        slot.write_elements(rect.left + x, rect.top + y, elements);
    }
  }
}

template <class Team>
INFERRY_KERNEL void run_block(const Preprocessing& batch, const Team& team) {
  const PictureWork& picture = batch.pictures[team.block / batch.blocks_each];
  const int part = team.block % batch.blocks_each;
  const SlotWriter slot{batch.format, picture.slot};
  for (int tile = part; tile < picture.program.tiles; tile += batch.blocks_each)
    run_tile(picture, slot, tile_area(picture.program, tile), team);
  team.each([&](int thread) {
    fill_padding(picture.program, batch.batch_fill, slot, part, batch.blocks_each, thread);
  });
}

}  // namespace inferry::kernels
