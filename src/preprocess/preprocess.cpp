#include "inferry/preprocess.hpp"

#include "core/fail.hpp"
#include "core/thread_pool.hpp"
#include "core/words.hpp"
#include "preprocess/pipeline.hpp"

namespace inferry {
namespace {

/// Runs `work`, and names picture `index` in what it throws.
template <class Work>
void about_picture(std::span<const Picture> pictures, size_t index, const Work& work) {
  try {
    work();
  } catch (const std::exception&) {
    const std::string& source = pictures[index].source();
    throw current_error(source.empty() && pictures.size() > 1 ? std::format("picture {}", index)
                                                              : source);
  }
}

}  // namespace

Decode parse_decode(std::string_view name) {
  constexpr std::array<std::string_view, 2> kNames = {"exact", "fast"};
  return static_cast<Decode>(word_index("decode", name, kNames));
}

Tensor Batch::mask() const {
  const Size size = slot_size(pixels, layout);
  Tensor mask = Tensor::zeros({std::ssize(mappings), size.height, size.width}, DType::int64);
  int64_t* slot = mask.data<int64_t>();
  for (const Mapping& mapping : mappings) {
    const Rect content = mapping.content;
    for (int64_t y = content.top; y < content.bottom(); ++y)
      std::fill_n(slot + y * size.width + content.left, content.width, 1);
    slot += size.area();
  }
  return mask.to(pixels.device());
}

Preprocess::Preprocess(const std::vector<Step>& steps, TensorFormat format,
                       const PreprocessOptions& options)
    : pipeline_(std::make_shared<Pipeline>(steps, format, options)),
      threads_(thread_budget(options.threads)) {}

Batch Preprocess::operator()(std::span<const Picture> pictures, Stream stream) const {
  follow_stream(pipeline_->device(), stream);
  const Chain& chain = pipeline_->chain();
  // Only padding to the batch needs every header first. Otherwise a file is held just while in use.
  std::vector<Prepared> prepared(chain.batch_fill ? pictures.size()
                                                  : std::min<size_t>(pictures.size(), 1));
  parallel_for(prepared.size(), threads_, [&](size_t i) {
    about_picture(pictures, i, [&] { prepared[i] = pipeline_->prepare(pictures[i]); });
  });
  Size size;
  for (const Prepared& picture : prepared) {
    size = {std::max(size.height, picture.mapping().output.height),
            std::max(size.width, picture.mapping().output.width)};
  }

  Batch batch{.pixels = pipeline_->allocate(pictures.size(), size),
              .layout = chain.output.format.layout,
              .mappings = std::vector<Mapping>(pictures.size())};
  std::vector<Staged> staged(pipeline_->device().is_cpu() ? 0 : pictures.size());
  parallel_for(pictures.size(), threads_, [&](size_t i) {
    about_picture(pictures, i, [&] {
      Prepared picture =
          i < prepared.size() ? std::move(prepared[i]) : pipeline_->prepare(pictures[i]);
      batch.mappings[i] = picture.mapping();
      if (const Size own = picture.mapping().output; own != size && !chain.batch_fill) {
        fail(ErrorCode::invalid_argument,
             "it comes out as [{}, {}] and the first picture as [{}, {}], and no step pads to the "
             "batch; pass them one at a time",
             own.height, own.width, size.height, size.width);
      }
      if (Staged waiting = pipeline_->write(std::move(picture), batch.pixels, i))
        staged[i] = std::move(waiting);
    });
  });
  if (staged.empty()) return batch;
  const Failures failures = pipeline_->write_staged(staged, threads_);
  for (size_t i = 0; i < failures.size(); ++i) {
    if (failures[i]) about_picture(pictures, i, [&] { throw Error(*failures[i]); });
  }
  batch.pixels = batch.pixels.for_stream(stream);
  return batch;
}

Tensor decode(const Picture& picture, const Limits& limits) {
  const Preprocess as_is({}, {.dtype = DType::uint8, .layout = Layout::nhwc},
                         {.threads = 1, .limits = limits, .device = device_of(picture)});
  return as_is(picture).pixels.select(0, 0);
}

}  // namespace inferry
