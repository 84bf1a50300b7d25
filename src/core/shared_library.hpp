#pragma once

// Header-only, so that engine plug-ins use it too.

#include <dlfcn.h>

#include <filesystem>
#include <string>

#include "inferry/error.hpp"

namespace inferry {

/// Where the calling library's own file is, and so its plug-ins.
inline std::filesystem::path library_folder() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&library_folder), &self);
  return std::filesystem::path(self.dli_fname).parent_path();
}

/// A library loaded for the rest of the process's life.
class SharedLibrary {
 public:
  /// Throws an Error of `code`: `advice`, then the loader's reason.
  SharedLibrary(const std::string& name, ErrorCode code, std::string advice)
      : handle_(dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)),
        code_(code),
        advice_(std::move(advice)) {
    if (handle_ == nullptr) report();
  }

  template <class Function>
  Function* function(const char* name) const {
    void* address = dlsym(handle_, name);
    if (address == nullptr) report();
    return reinterpret_cast<Function*>(address);
  }

 private:
  [[noreturn]] void report() const {
    const char* reason = dlerror();  // NOLINT(concurrency-mt-unsafe): glibc keeps it per thread.
    throw Error(code_, advice_ + " (" + (reason != nullptr ? reason : "no such symbol") + ")");
  }

  void* handle_;
  ErrorCode code_;
  std::string advice_;
};

}  // namespace inferry

/// Declares a pointer named like the C function `name`, found in the SharedLibrary `library`.
// NOLINTBEGIN(bugprone-macro-parentheses): `name` is a declarator.
#define INFERRY_IMPORT(library, name) \
  decltype(&::name) name = (library).function<decltype(::name)>(#name)
// NOLINTEND(bugprone-macro-parentheses)
