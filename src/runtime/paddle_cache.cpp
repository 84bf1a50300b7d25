#include <mutex>

#include "core/fail.hpp"
#include "core/file.hpp"
#include "inferry/engine.hpp"
#include "inferry/system.hpp"

namespace inferry {
namespace {

namespace fs = std::filesystem;

struct Hook {
  static Hook& instance() {
    static auto* const hook = new Hook;
    return *hook;
  }

  std::mutex mutex;
  std::shared_ptr<const PaddleConverter> converter;
};

}  // namespace

void set_paddle_converter(PaddleConverter converter) {
  auto shared = converter ? std::make_shared<const PaddleConverter>(std::move(converter)) : nullptr;
  const std::scoped_lock lock(Hook::instance().mutex);
  Hook::instance().converter.swap(shared);
}

fs::path paddle_as_onnx(const fs::path& model) {
  fs::path target = cache_folder() / "converted" /
                    std::format("{:016x}{:016x}.onnx", content_hash(model),
                                content_hash(fs::path(model).replace_extension(".pdiparams")));
  if (is_file(target)) return target;
  std::unique_lock lock(Hook::instance().mutex);
  const auto converter = Hook::instance().converter;
  lock.unlock();
  if (!converter) {
    fail(ErrorCode::unsupported,
         "a Paddle 3 model must be converted once: pip install 'inferry[paddle]', and run `inferry "
         "pull` on its folder");
  }
  (*converter)(model, target);
  return target;
}

}  // namespace inferry
