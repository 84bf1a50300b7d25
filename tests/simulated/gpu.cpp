// A stand-in for the CUDA plug-in: one GPU in the host's memory, which runs the real kernels.

#include "gpu.hpp"

#include <cstring>
#include <list>
#include <map>
#include <mutex>
#include <utility>

#include "core/driver.hpp"
#include "grid.hpp"
#include "inferry/picture.hpp"
#include "streams.hpp"

namespace inferry::test {
namespace {

struct Machine {
  struct Allocation {
    Memory kind;
    std::vector<uint8_t> bytes;
  };

  LazyStream& stream(void* handle) {
    return *(reinterpret_cast<uintptr_t>(handle) <= 1 ? default_stream
                                                      : static_cast<LazyStream*>(handle));
  }

  bool is_pinned(const void* address) const {
    const auto* byte = static_cast<const uint8_t*>(address);
    const auto after = allocations.upper_bound(byte);
    if (after == allocations.begin()) return false;
    const auto& [start, allocation] = *std::prev(after);
    return allocation.kind == Memory::pinned && byte < start + allocation.bytes.size();
  }

  std::list<LazyStream> streams;
  LazyStream* default_stream = &streams.emplace_back();
  std::map<const uint8_t*, Allocation> allocations;
  int64_t device_bytes = 0;
  int64_t limit = -1;
  std::map<std::string, int64_t> counts;
};

/// Holds the machine's lock for the rest of the expression, or for as long as it is kept.
class Locked {
 public:
  Machine* operator->() const {
    static auto* const machine = new Machine;
    return machine;
  }

 private:
  static inline std::mutex mutex;
  std::scoped_lock<std::mutex> lock_{mutex};
};

class SimulatedEvent final : public Event {
 public:
  explicit SimulatedEvent(LazyStream::Point point) : point_(point) {}

  bool has_passed() const override {
    const Locked machine;
    return point_.has_passed();
  }
  void wait() const override {
    const Locked machine;
    point_.reach();
  }
  void hold_back(Stream stream) const override { Locked()->stream(stream.handle).add_wait(point_); }

 private:
  LazyStream::Point point_;
};

/// Takes no picture under 16 pixels wide, and ignores the orientation as nvJPEG does.
class SimulatedJpegs final : public GpuJpegs {
 public:
  bool takes(const File& file) override { return file.size.width >= 16; }

  bool decode(std::span<const File> files) override try {
    for (const File& file : files) {
      std::vector<uint8_t> bytes(file.bytes.begin(), file.bytes.end());
      std::ranges::fill(std::ranges::search(bytes, std::string_view("Exif")), 0);
      const Tensor pixels = inferry::decode(Picture(Picture::Encoded{bytes}));
      std::ranges::copy(pixels.values<const uint8_t>(), file.rgb);
    }
    const Locked machine;
    ++machine->counts["jpeg_batches"];
    machine->counts["jpeg_files"] += std::ssize(files);
    return true;
  } catch (const Error&) {
    return false;
  }
};

class SimulatedDriver final : public Driver {
 public:
  std::string name() const override { return "simulated"; }

  void* allocate(Memory kind, size_t bytes) override {
    const Locked machine;
    const auto on_device = static_cast<int64_t>(kind == Memory::device ? bytes : 0);
    if (on_device > 0 && machine->limit >= 0 && machine->device_bytes + on_device > machine->limit)
      return nullptr;
    machine->device_bytes += on_device;
    std::vector<uint8_t> memory(bytes, kGarbage);
    uint8_t* const start = memory.data();
    machine->allocations.emplace(start, Machine::Allocation{kind, std::move(memory)});
    return start;
  }

  void release(Memory kind, void* data) noexcept override {
    const Locked machine;
    const auto entry = machine->allocations.extract(static_cast<uint8_t*>(data));
    if (kind == Memory::device) machine->device_bytes -= std::ssize(entry.mapped().bytes);
  }

  Stream new_stream(bool joins_default) override {
    return {joins_default ? Locked()->default_stream : simulated_new_stream()};
  }

  std::unique_ptr<Event> record(Stream stream) override {
    return std::make_unique<SimulatedEvent>(Locked()->stream(stream.handle).end());
  }

  bool is_idle(Stream stream) override {
    return Locked()->stream(stream.handle).end().has_passed();
  }

  void wait_for_all() override {
    const Locked machine;
    for (LazyStream& stream : machine->streams) stream.end().reach();
  }

  void copy(void* to, const void* from, size_t bytes, Stream stream) override {
    simulated_copy(to, from, bytes, stream.handle);
    const Locked machine;
    if (machine->is_pinned(from)) machine->counts["uploaded"] += static_cast<int64_t>(bytes);
    if (machine->is_pinned(to)) machine->counts["downloaded"] += static_cast<int64_t>(bytes);
  }

  void clear(void* data, size_t bytes, Stream stream) override {
    Locked()->stream(stream.handle).add([=] { std::memset(data, 0, bytes); });
  }

  void launch(const kernels::Launch& work, Stream stream) override {
    const Locked machine;
    machine->stream(stream.handle).add([work] { run_grid(work); });
    if (std::holds_alternative<kernels::Preprocessing>(work.arguments))
      ++machine->counts["preprocessings"];
  }

  GpuJpegs& jpegs() override { return jpegs_; }

 private:
  SimulatedJpegs jpegs_;
};

}  // namespace
}  // namespace inferry::test

using inferry::test::Locked;

int64_t simulated_count(const char* name) { return std::exchange(Locked()->counts[name], 0); }
void simulated_limit_memory(int64_t bytes) { Locked()->limit = bytes; }
void* simulated_new_stream() { return &Locked()->streams.emplace_back(); }
void simulated_finish(void* stream) { Locked()->stream(stream).end().reach(); }

void simulated_copy(void* to, const void* from, size_t bytes, void* stream) {
  if (bytes > 0) Locked()->stream(stream).add([=] { std::memcpy(to, from, bytes); });
}

int inferry_driver_interface_version() { return inferry::kDriverInterfaceVersion; }
int inferry_count_gpus() { return 1; }
inferry::Driver* inferry_open_gpu(int /*index*/) { return new inferry::test::SimulatedDriver; }
