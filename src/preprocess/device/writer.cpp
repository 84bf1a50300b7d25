#include "preprocess/device/writer.hpp"

#include "core/driver.hpp"
#include "core/fail.hpp"
#include "core/gpu.hpp"
#include "core/thread_pool.hpp"
#include "preprocess/device/program.hpp"
#include "preprocess/device/sources.hpp"

namespace inferry {

struct StagedPicture {
  Prepared picture;
  uint8_t* slot;
  Size slot_size;
  std::shared_ptr<const DeviceProgram> program{};
  DeviceSource pixels{};
  Tensor scratch{};
};

namespace {

// Without a hardware decoder, nvJPEG leaves batches of 50 or fewer to one CPU thread.
constexpr size_t kFewestJpegsInPart = 64;
// A picture with very many tiles must not cost each of its batch-mates as many idle blocks.
constexpr size_t kMostBlocks = 1 << 16;

GpuJpegs::File jpeg_file(const Decoder& decoder, const Tensor& memory = {}) {
  return {.bytes = std::get<SharedBytes>(decoder.undecoded()).bytes,
          .size = decoder.header().size,
          .rgb = static_cast<uint8_t*>(memory.address())};
}

kernels::OutputFormat output_format(const OutputTransform& output, Size slot) {
  kernels::OutputFormat format{.slot = slot,
                               .dtype = output.format.dtype,
                               .channels = output.channels,
                               .is_planar = output.format.layout == Layout::nchw,
                               .is_reversed = output.source[0] != 0};
  for (size_t c = 0; c < 3; ++c) {
    format.scale[c] = static_cast<float>(output.scale[c]);
    format.bias[c] = static_cast<float>(output.bias[c]);
  }
  return format;
}

/// Uploads the plan at its first use. That may wait for the GPU, so it holds no lock.
std::shared_ptr<const DeviceProgram> program_of(const Plan& plan, const Chain& chain, Gpu& gpu) {
  std::unique_lock lock(plan.on_device.mutex);
  if (plan.on_device.program) return plan.on_device.program;
  lock.unlock();
  auto program = std::make_shared<const DeviceProgram>(plan, chain.output, gpu);
  lock.lock();
  return plan.on_device.program = std::move(program);
}

}  // namespace

DeviceWriter::DeviceWriter(const Chain& chain, const PreprocessOptions& options)
    : chain_(chain),
      gpu_(Gpu::of(options.device)),
      jpegs_(options.decode == Decode::fast ? &gpu_.driver().jpegs() : nullptr) {}

bool DeviceWriter::decodes(const Decoder& decoder) const {
  return jpegs_ != nullptr && std::holds_alternative<SharedBytes>(decoder.undecoded()) &&
         jpegs_->takes(jpeg_file(decoder));
}

Staged DeviceWriter::stage(Prepared picture, uint8_t* slot, Size slot_size) const {
  auto staged = std::make_shared<StagedPicture>(StagedPicture{std::move(picture), slot, slot_size});
  auto& [decoder, plan, is_for_gpu_decoder] = staged->picture;
  staged->program = program_of(*plan, chain_, gpu_);
  if (staged->program->scratch_bytes > 0)
    staged->scratch = gpu_.empty({staged->program->scratch_bytes}, DType::uint8);
  if (is_for_gpu_decoder) {
    staged->pixels = source_to_decode(*decoder, *plan, gpu_);
  } else if (decoder->header().device.is_cpu()) {
    staged->pixels = uploaded_source(*decoder, *plan, gpu_);
    decoder = nullptr;
  } else {
    staged->pixels = source_in_place(*decoder, *plan);
  }
  return staged;
}

Failures DeviceWriter::decode_jpegs(std::span<const Staged> pictures, int threads) const {
  Failures failures(pictures.size());
  std::vector<size_t> indices;
  std::vector<GpuJpegs::File> files;
  for (size_t i = 0; i < pictures.size(); ++i) {
    if (!pictures[i]->picture.is_for_gpu_decoder) continue;
    indices.push_back(i);
    files.push_back(jpeg_file(*pictures[i]->picture.decoder, pictures[i]->pixels.memory));
  }
  if (files.empty()) return failures;
  const size_t parts = std::clamp<size_t>(files.size() / kFewestJpegsInPart, 1, threads);
  parallel_for(parts, threads, [&](size_t part) {
    const size_t begin = files.size() * part / parts;
    const size_t end = files.size() * (part + 1) / parts;
    if (jpegs_->decode(std::span(files).subspan(begin, end - begin))) return;
    // A file's pixels must not depend on its batch-mates. The CPU says what is wrong with a bad
    // one.
    for (size_t i = begin; i < end; ++i) {
      if (end - begin > 1 && jpegs_->decode({&files[i], 1})) continue;
      StagedPicture& staged = *pictures[indices[i]];
      try {
        staged.pixels = uploaded_source(*staged.picture.decoder, *staged.picture.plan, gpu_);
      } catch (const std::exception&) {
        failures[indices[i]] = current_error();
      }
    }
  });
  return failures;
}

void DeviceWriter::launch(std::span<const StagedPicture* const> pictures) const {
  const Tensor pinned =
      gpu_.pinned({std::ssize(pictures), sizeof(kernels::PictureWork)}, DType::uint8);
  auto* work = static_cast<kernels::PictureWork*>(pinned.address());
  const Size slot = pictures[0]->slot_size;
  // Padding is shared out by rows, so even a picture of one tile may keep many blocks busy.
  int blocks_each = slot.height / 32 + 1;
  int shared_bytes = 0;
  for (const StagedPicture* picture : pictures) {
    *work++ = {.program = picture->program->program,
               .source = picture->pixels.source,
               .slot = picture->slot,
               .scratch = static_cast<uint8_t*>(picture->scratch.address())};
    blocks_each = std::max(blocks_each, picture->program->program.tiles);
    shared_bytes = std::max(shared_bytes, picture->program->shared_bytes);
  }
  blocks_each = std::min(blocks_each, static_cast<int>(kMostBlocks / pictures.size() + 1));
  const Tensor described = gpu_.upload(pinned);
  const kernels::Preprocessing batch{
      .pictures = static_cast<const kernels::PictureWork*>(described.address()),
      .blocks_each = blocks_each,
      .format = output_format(chain_.output, slot),
      .batch_fill = fill_elements(chain_.batch_fill.value_or(RawColor()), chain_.output)};
  gpu_.launch({batch, blocks_each * static_cast<int>(pictures.size()), shared_bytes});
}

Failures DeviceWriter::write(std::span<const Staged> pictures, int threads) const {
  Failures failures = decode_jpegs(pictures, threads);
  std::vector<const StagedPicture*> good;
  for (size_t i = 0; i < pictures.size(); ++i) {
    if (!failures[i]) good.push_back(pictures[i].get());
  }
  if (!good.empty()) launch(good);
  return failures;
}

}  // namespace inferry
