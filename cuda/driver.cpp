#include "core/driver.hpp"

#include <format>
#include <mutex>

#include "context.hpp"
#include "inferry/error.hpp"
#include "jpegs.hpp"
#include "launch.hpp"

namespace inferry::cuda {
namespace {

constexpr int kOldestArchitecture = 75;

cudaStream_t native(Stream stream) { return static_cast<cudaStream_t>(stream.handle); }

/// For a query, whose "not ready" is an answer.
bool is_ready(cudaError_t status) {
  if (status != cudaErrorNotReady) check(status, "finish its work");
  return status == cudaSuccess;
}

class CudaEvent final : public Event {
 public:
  /// A thread that waits for it sleeps, and leaves its core to those that decode.
  explicit CudaEvent(CUcontext context) : context_(context) {
    const Current current(context_);
    check(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming | cudaEventBlockingSync),
          "make an event");
  }
  CudaEvent(const CudaEvent&) = delete;
  CudaEvent& operator=(const CudaEvent&) = delete;
  ~CudaEvent() override {
    const Current current(context_);
    cudaEventDestroy(event_);
  }

  void record(Stream stream) {
    const Current current(context_);
    check(cudaEventRecord(event_, native(stream)), "record an event");
  }

  bool has_passed() const override {
    const Current current(context_);
    return is_ready(cudaEventQuery(event_));
  }

  void wait() const override {
    const Current current(context_);
    check(cudaEventSynchronize(event_), "finish its work");
  }

  void hold_back(Stream stream) const override {
    const Current current(context_);
    check(cudaStreamWaitEvent(native(stream), event_), "order two streams");
  }

 private:
  CUcontext context_;
  cudaEvent_t event_ = nullptr;
};

std::string checked_name(int index) {
  cudaDeviceProp gpu{};
  check(cudaGetDeviceProperties(&gpu, index), "describe the GPU");
  const int architecture = 10 * gpu.major + gpu.minor;
  if (architecture < kOldestArchitecture) {
    throw Error(ErrorCode::engine_unavailable,
                std::format("{} is sm_{}, and Inferry needs sm_{} or later", gpu.name, architecture,
                            kOldestArchitecture));
  }
  int version = 0;
  check(cudaDriverGetVersion(&version), "give its version");
  return std::format("{}, sm_{}, CUDA {}.{}", gpu.name, architecture, version / 1000,
                     version % 1000 / 10);
}

class CudaDriver final : public Driver {
 public:
  explicit CudaDriver(int index) : name_(checked_name(index)), context_(primary_context(index)) {}

  std::string name() const override { return name_; }

  void* allocate(Memory kind, size_t bytes) override {
    const Current current(context_);
    void* data = nullptr;
    const cudaError_t status =
        kind == Memory::device ? cudaMalloc(&data, bytes) : cudaMallocHost(&data, bytes);
    if (status == cudaErrorMemoryAllocation) return nullptr;
    check(status, "allocate memory");
    return data;
  }

  void release(Memory kind, void* data) noexcept override {
    const Current current(context_);
    kind == Memory::device ? cudaFree(data) : cudaFreeHost(data);
  }

  Stream new_stream(bool joins_default) override {
    const Current current(context_);
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream,
                                    joins_default ? cudaStreamDefault : cudaStreamNonBlocking),
          "make a stream");
    return {stream};
  }

  std::unique_ptr<Event> record(Stream stream) override {
    auto event = std::make_unique<CudaEvent>(context_);
    event->record(stream);
    return event;
  }

  bool is_idle(Stream stream) override {
    const Current current(context_);
    return is_ready(cudaStreamQuery(native(stream)));
  }

  void wait_for_all() override {
    const Current current(context_);
    check(cudaDeviceSynchronize(), "finish its work");
  }

  void copy(void* to, const void* from, size_t bytes, Stream stream) override {
    const Current current(context_);
    if (bytes > 0)
      check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, native(stream)), "copy");
  }

  void clear(void* data, size_t bytes, Stream stream) override {
    const Current current(context_);
    if (bytes > 0) check(cudaMemsetAsync(data, 0, bytes, native(stream)), "clear memory");
  }

  void launch(const kernels::Launch& work, Stream stream) override {
    const Current current(context_);
    check(cuda::launch(work, native(stream)), "launch a kernel");
  }

  GpuJpegs& jpegs() override {
    const std::scoped_lock lock(mutex_);
    if (!jpegs_) jpegs_ = open_nvjpeg(*this, context_);
    return *jpegs_;
  }

 private:
  std::string name_;
  CUcontext context_;
  std::mutex mutex_;
  std::unique_ptr<GpuJpegs> jpegs_;
};

}  // namespace
}  // namespace inferry::cuda

int inferry_driver_interface_version() { return inferry::kDriverInterfaceVersion; }
int inferry_count_gpus() { return inferry::cuda::count_gpus(); }
inferry::Driver* inferry_open_gpu(int index) { return new inferry::cuda::CudaDriver(index); }
