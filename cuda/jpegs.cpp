#include "jpegs.hpp"

#include <nvjpeg.h>

#include <format>
#include <mutex>
#include <vector>

#include "core/shared_library.hpp"

namespace inferry::cuda {
namespace {

struct NvjpegApi {
  SharedLibrary library{find_library(std::format("libnvjpeg.so.{}", NVJPEG_VER_MAJOR)),
                        ErrorCode::engine_unavailable,
                        "fast decoding on a GPU needs nvJPEG: pip install 'inferry[cuda]'"};
  INFERRY_IMPORT(library, nvjpegCreateEx);
  INFERRY_IMPORT(library, nvjpegGetImageInfo);
  INFERRY_IMPORT(library, nvjpegJpegStreamCreate);
  INFERRY_IMPORT(library, nvjpegJpegStreamParseHeader);
  INFERRY_IMPORT(library, nvjpegJpegStateCreate);
  INFERRY_IMPORT(library, nvjpegDecodeBatchedSupported);
  INFERRY_IMPORT(library, nvjpegDecodeBatchedInitialize);
  INFERRY_IMPORT(library, nvjpegDecodeBatched);
};

bool succeeded(nvjpegStatus_t status) {
  if (status == NVJPEG_STATUS_ALLOCATOR_FAILURE)
    throw Error(ErrorCode::out_of_memory, "nvJPEG is out of memory");
  return status == NVJPEG_STATUS_SUCCESS;
}

void check_started(nvjpegStatus_t status) {
  if (succeeded(status)) return;
  throw Error(ErrorCode::engine_unavailable,
              std::format("nvJPEG cannot start: its status is {}", static_cast<int>(status)));
}

class Nvjpeg final : public GpuJpegs {
 public:
  Nvjpeg(Driver& driver, CUcontext context) : driver_(driver), context_(context) {
    const Current current(context_);
    const auto create = [&](nvjpegBackend_t backend) {
      return api_.nvjpegCreateEx(backend, nullptr, nullptr, NVJPEG_FLAGS_DEFAULT, &handle_);
    };
    has_hardware_ = succeeded(create(NVJPEG_BACKEND_HARDWARE));
    if (!has_hardware_) check_started(create(NVJPEG_BACKEND_GPU_HYBRID));
    check_started(api_.nvjpegJpegStreamCreate(handle_, &header_));
  }

  bool takes(const File& file) override {
    const Current current(context_);
    int components = 0;
    nvjpegChromaSubsampling_t subsampling = NVJPEG_CSS_UNKNOWN;
    std::array<int, NVJPEG_MAX_COMPONENT> widths{};
    std::array<int, NVJPEG_MAX_COMPONENT> heights{};
    // The room for its pixels is made by our reading of the header, so nvJPEG's must agree.
    if (!succeeded(api_.nvjpegGetImageInfo(handle_, file.bytes.data(), file.bytes.size(),
                                           &components, &subsampling, widths.data(),
                                           heights.data())) ||
        subsampling == NVJPEG_CSS_UNKNOWN || Size{heights[0], widths[0]} != file.size) {
      return false;
    }
    if (!has_hardware_) return true;
    const std::scoped_lock lock(mutex_);
    int objection = 1;  // Despite the function's name, 0 means yes.
    return succeeded(api_.nvjpegJpegStreamParseHeader(handle_, file.bytes.data(), file.bytes.size(),
                                                      header_)) &&
           succeeded(api_.nvjpegDecodeBatchedSupported(handle_, header_, &objection)) &&
           objection == 0;
  }

  bool decode(std::span<const File> files) override {
    std::vector<const uint8_t*> starts;
    std::vector<size_t> lengths;
    std::vector<nvjpegImage_t> pictures;
    for (const File& file : files) {
      starts.push_back(file.bytes.data());
      lengths.push_back(file.bytes.size());
      pictures.push_back({.channel = {file.rgb}, .pitch = {size_t{3} * file.size.width}});
    }
    const Current current(context_);
    const Lane lane = take_lane();
    // This also resets a state whose last batch failed.
    nvjpegStatus_t status = api_.nvjpegDecodeBatchedInitialize(
        handle_, lane.state, static_cast<int>(files.size()), 1, NVJPEG_OUTPUT_RGBI);
    if (status == NVJPEG_STATUS_SUCCESS) {
      status =
          api_.nvjpegDecodeBatched(handle_, lane.state, starts.data(), lengths.data(),
                                   pictures.data(), static_cast<cudaStream_t>(lane.stream.handle));
    }
    // Even a batch that failed may have work queued, which uses the state and the pictures.
    driver_.record(lane.stream)->wait();
    const std::scoped_lock lock(mutex_);
    idle_.push_back(lane);
    return succeeded(status);
  }

 private:
  /// For one batch at a time.
  struct Lane {
    nvjpegJpegState_t state = nullptr;
    Stream stream{};
  };

  Lane take_lane() {
    const std::scoped_lock lock(mutex_);
    Lane lane;
    if (idle_.empty()) {
      check_started(api_.nvjpegJpegStateCreate(handle_, &lane.state));
      lane.stream = driver_.new_stream(false);
    } else {
      lane = idle_.back();
      idle_.pop_back();
    }
    return lane;
  }

  NvjpegApi api_;
  Driver& driver_;
  CUcontext context_;
  nvjpegHandle_t handle_ = nullptr;
  bool has_hardware_ = false;

  std::mutex mutex_;
  nvjpegJpegStream_t header_ = nullptr;
  std::vector<Lane> idle_;
};

}  // namespace

std::unique_ptr<GpuJpegs> open_nvjpeg(Driver& driver, CUcontext context) {
  return std::make_unique<Nvjpeg>(driver, context);
}

}  // namespace inferry::cuda
