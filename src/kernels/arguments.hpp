#pragma once

// What the host tells the GPU's kernels. Every pointer is to the GPU's memory.

#include <array>
#include <cstdint>
#include <variant>

#include "inferry/dtype.hpp"
#include "inferry/geometry.hpp"
#include "kernels/arithmetic.hpp"

namespace inferry::kernels {

constexpr int kBlockThreads = 256;

/// Strides are in bytes.
struct Plane {
  const uint8_t* data = nullptr;
  int64_t row_stride = 0;
  int64_t pixel_stride = 0;
};

/// The upright window of a picture.
struct Source {
  enum class Kind { opaque, with_alpha, yuv };

  Kind kind = Kind::opaque;
  Plane pixels{};                    ///< Or the luma.
  std::array<int64_t, 4> offsets{};  ///< Of red, green, blue and alpha.
  Plane u{};
  Plane v{};
  int odd_left = 0;  ///< 1 if the window starts in the middle of a chroma sample.
  int odd_top = 0;
};

/// A stage of a Plan. Positions count from the start of the windows that it reads and writes.
struct Stage {
  enum class Kind { across, down, border, warp, grey };

  struct Pass {
    Arithmetic arithmetic;  ///< Never `split_bytes`: the weights are whole.
    int outputs;
    int taps;
    int shift;
    int bias;
    float scale;
    /// Where `outputs` first inputs start in the tables, followed by as many weights for each tap.
    int64_t table;
  };
  struct Warp {
    std::array<float, 9> to_input;
    int output_left;
    int output_top;
    int taps;
    bool is_affine;
    bool replicates;
  };
  enum class Grey { pillow, opencv, torchvision };

  Kind kind = Kind::border;
  Size input{};
  Rect content{};  ///< Of a border: where its input lands. Of a warp: where that lies in the whole.
  std::array<int, 3> fill{};
  Pass pass{};
  Warp warp{};
  Grey grey{};
};

/// The bits of an element of the batch, for each channel.
using Elements = std::array<uint32_t, 3>;

struct Fill {
  Rect rect;
  Elements elements;
};

/// A Plan, and how it is cut into tiles.
struct Program {
  const Stage* stages = nullptr;
  const Fill* fills = nullptr;
  const int32_t* tables = nullptr;
  int stage_count = 0;
  int fill_count = 0;
  Size output{};
  Rect content{};
  Size tile{};
  int tiles_across = 0;
  int tiles = 0;
  int64_t second_buffer = 0;  ///< Stages write to the two parts of a tile's memory in turn.
};

struct PictureWork {
  Program program{};
  Source source{};
  uint8_t* slot = nullptr;
  uint8_t* scratch = nullptr;  ///< For a single tile that is too large for shared memory.
};

struct OutputFormat {
  Size slot{};
  DType dtype = DType::float32;
  int channels = 3;
  bool is_planar = true;
  bool is_reversed = false;
  std::array<float, 3> scale{};
  std::array<float, 3> bias{};
};

struct Preprocessing {
  const PictureWork* pictures = nullptr;
  int blocks_each = 0;
  OutputFormat format{};
  Elements batch_fill{};
};

/// Strides are in elements.
struct StridedCopy {
  static constexpr int kMaxRank = 8;

  void* to = nullptr;
  const void* from = nullptr;
  int item_bytes = 0;
  int rank = 0;
  int64_t count = 0;
  std::array<int64_t, kMaxRank> shape{};
  std::array<int64_t, kMaxRank> to_strides{};
  std::array<int64_t, kMaxRank> from_strides{};
};

/// A dense float32 or float16 output of a network, with some columns for each place.
struct Table {
  const void* data = nullptr;
  bool is_half = false;
  int64_t places = 0;
  int columns = 0;
  bool is_planar = true;
};

/// The best class of each pixel, after a map of scores is resampled with up to two taps.
struct ClassMapping {
  struct Side {
    const int32_t* first = nullptr;
    const float* weights = nullptr;
    int taps = 0;
  };

  Table scores{};
  int map_width = 0;
  Side x{};
  Side y{};
  Size size{};
  void* ids = nullptr;
  bool has_byte_ids = true;    ///< Or int32.
  int32_t* has_nan = nullptr;  ///< Starts as 0.
};

/// Picks the first place, and those with a score above the threshold or a NaN, in any order.
struct Sifting {
  Table table{};
  int first_score = 0;
  int scores = 0;
  float threshold = 0;
  int capacity = 0;
  int32_t* found =
      nullptr;            ///< How many there are, starting as 0, and then up to `capacity` places.
  float* rows = nullptr;  ///< The columns of each of those.
};

struct Launch {
  std::variant<Preprocessing, StridedCopy, ClassMapping, Sifting> arguments;
  int blocks = 0;
  int shared_bytes = 0;
};

/// For a kernel whose threads share out `items`.
constexpr int blocks_for(int64_t items) {
  constexpr int64_t kMostBlocks = 8192;
  const int64_t blocks = items / kBlockThreads + 1;
  return static_cast<int>(blocks < kMostBlocks ? blocks : kMostBlocks);
}

}  // namespace inferry::kernels
