#include "core/gpu.hpp"

#include <utility>

#include "core/fail.hpp"
#include "core/gpu_pool.hpp"
#include "core/plugins.hpp"

namespace inferry {
namespace {

using Owners = std::vector<std::shared_ptr<const void>>;

// Tensors that come back from others' streams share one wait for the whole device.
constexpr size_t kMostReturned = 8;

/// Null, or cudaStreamLegacy.
bool is_default(Stream stream) { return reinterpret_cast<uintptr_t>(stream.handle) <= 1; }

struct Opened {
  static Opened& instance() {
    static auto* const opened = new Opened;
    return *opened;
  }

  Gpu* find(Device device) {
    const std::scoped_lock lock(mutex);
    const auto found = gpus.find(device.index);
    return found == gpus.end() ? nullptr : found->second;
  }

  std::mutex mutex;
  std::map<int, Gpu*> gpus;
};

/// An owner that passes `owner` to `keep` when it is dropped.
template <class Keep>
std::shared_ptr<const void> passing_on(std::shared_ptr<const void> owner, Keep keep) {
  const void* address = owner.get();
  return {address, [owner = std::move(owner), keep](const void*) mutable {
            try {
              keep(std::move(owner));
            } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the GPU has failed.
            }
          }};
}

}  // namespace

// Owners are dropped outside the lock, since one of Python's waits for the GIL.
struct Gpu::State {
  explicit State(Device which) : device(which), driver(open_driver(which)) {}

  void keep_past_work(std::shared_ptr<const void> owner) {
    if (driver->is_idle(work)) return;
    const std::scoped_lock lock(mutex);
    dropped.push_back(std::move(owner));
  }

  /// The other stream may be gone by now, so no event can be recorded on it.
  void keep_past_all_streams(std::shared_ptr<const void> owner) {
    const std::scoped_lock lock(mutex);
    returned.push_back(std::move(owner));
  }

  void let_go(size_t most_returned) {
    std::vector<Owners> done;
    Owners after_waiting;
    {
      const std::scoped_lock lock(mutex);
      if (!dropped.empty()) {
        auto event = driver->record(work);
        kept.emplace_back(std::move(event), std::exchange(dropped, {}));
      }
      for (; !kept.empty() && kept.front().first->has_passed(); kept.pop_front())
        done.push_back(std::move(kept.front().second));
      if (returned.size() > most_returned) after_waiting.swap(returned);
    }
    if (!after_waiting.empty()) driver->wait_for_all();
  }

  void release_idle() {
    let_go(0);
    driver->record(work)->wait();
    let_go(0);
    memory.release_idle();
    pinned.release_idle();
  }

  std::shared_ptr<uint8_t> take(GpuPool& pool, GpuPool::Use use, const Shape& shape, DType dtype) {
    if (dtype == DType::bytes) fail(ErrorCode::unsupported, "a GPU cannot hold byte strings");
    const auto bytes = static_cast<size_t>(byte_size(shape, dtype));
    let_go(kMostReturned);
    if (auto block = pool.take(bytes, use)) return block;
    release_idle();
    if (auto block = pool.take(bytes, use)) return block;
    fail(ErrorCode::out_of_memory, "cannot allocate {} bytes of {} {}", bytes,
         &pool == &pinned ? "pinned memory for" : "memory on", to_string(device));
  }

  Device device;
  std::unique_ptr<Driver> driver;
  Stream work = driver->new_stream(true);
  Stream uploads = driver->new_stream(false);
  GpuPool memory{*driver, Memory::device, work};
  GpuPool pinned{*driver, Memory::pinned, work};

  std::mutex mutex;
  Owners dropped;
  std::deque<std::pair<std::unique_ptr<Event>, Owners>> kept;
  Owners returned;
};

Gpu::Gpu(Device device) : state_(*new State(device)) {}

Gpu& Gpu::of(Device device) {
  if (device.is_cpu()) fail(ErrorCode::invalid_argument, "expected a GPU, got cpu");
  Opened& opened = Opened::instance();
  const std::scoped_lock lock(opened.mutex);
  if (!opened.gpus.contains(device.index)) opened.gpus.emplace(device.index, new Gpu(device));
  return *opened.gpus[device.index];
}

std::vector<Gpu*> Gpu::in_use() {
  Opened& opened = Opened::instance();
  const std::scoped_lock lock(opened.mutex);
  std::vector<Gpu*> all;
  all.reserve(opened.gpus.size());
  for (const auto& [index, gpu] : opened.gpus) all.push_back(gpu);
  return all;
}

std::shared_ptr<const void> Gpu::outliving_work(Device device, std::shared_ptr<const void> owner) {
  return passing_on(std::move(owner), [device](std::shared_ptr<const void> dropped) {
    if (Gpu* gpu = Opened::instance().find(device)) gpu->state_.keep_past_work(std::move(dropped));
  });
}

Driver& Gpu::driver() const { return *state_.driver; }
Stream Gpu::stream() const { return state_.work; }

Tensor Gpu::owning(std::shared_ptr<uint8_t> memory, Shape shape, DType dtype, Device device) {
  Tensor tensor = Tensor::borrow(memory.get(), std::move(shape), dtype, {.device = device});
  tensor.owner_ = std::move(memory);
  return tensor;
}

Tensor Gpu::empty(Shape shape, DType dtype) {
  auto memory = state_.take(state_.memory, GpuPool::Use::in_order, shape, dtype);
  return owning(std::move(memory), std::move(shape), dtype, state_.device);
}

Tensor Gpu::unused(Shape shape, DType dtype) {
  auto memory = state_.take(state_.memory, GpuPool::Use::at_once, shape, dtype);
  return owning(std::move(memory), std::move(shape), dtype, state_.device);
}

Tensor Gpu::pinned(Shape shape, DType dtype) {
  auto memory = state_.take(state_.pinned, GpuPool::Use::at_once, shape, dtype);
  return owning(std::move(memory), std::move(shape), dtype, {});
}

Tensor Gpu::upload(const Tensor& pinned) {
  Tensor copy = unused(pinned.shape(), pinned.dtype());
  driver().copy(copy.address(), pinned.address(), copy.nbytes(), state_.uploads);
  // Joining at once lets both blocks go back to their pools at any time.
  follow(state_.uploads);
  return copy;
}

void Gpu::clear(const Tensor& contiguous) const {
  driver().clear(contiguous.address(), contiguous.nbytes(), stream());
}

void Gpu::launch(const kernels::Launch& launch) const { driver().launch(launch, stream()); }

void Gpu::follow(Stream other) const {
  if (other.handle != stream().handle) driver().record(other)->hold_back(stream());
}

Tensor Gpu::lend(const Tensor& tensor, Stream other) {
  if (other.handle == stream().handle) return tensor;
  driver().record(stream())->hold_back(other);
  Tensor lent = tensor;
  lent.owner_ = passing_on(tensor.owner_, [this](std::shared_ptr<const void> owner) {
    state_.keep_past_all_streams(std::move(owner));
  });
  return lent;
}

void Gpu::synchronize() {
  state_.let_go(kMostReturned);
  driver().record(stream())->wait();
  state_.let_go(kMostReturned);
}

MemoryStats Gpu::memory_stats() const { return state_.memory.stats(); }
void Gpu::release_idle_memory() { state_.release_idle(); }

Tensor Tensor::for_stream(Stream stream) const {
  return device_.is_cpu() || is_default(stream) ? *this : Gpu::of(device_).lend(*this, stream);
}

std::string gpu_name(Device device) { return Gpu::of(device).driver().name(); }

Stream stream_of(Device device) { return device.is_cpu() ? Stream() : Gpu::of(device).stream(); }

void follow_stream(Device device, Stream stream) {
  if (!device.is_cpu() && !is_default(stream)) Gpu::of(device).follow(stream);
}

void synchronize(Device device) {
  if (!device.is_cpu()) Gpu::of(device).synchronize();
}

}  // namespace inferry
