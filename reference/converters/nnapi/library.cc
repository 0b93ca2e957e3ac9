#include "reference/converters/nnapi/library.h"

#include <dlfcn.h>

#include "specs/types/error.h"

namespace lockstep::nnapi::client {

Library::Library(const std::filesystem::path& path)
    : path_(path), handle_(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (!handle_) Fail("cannot load {:?}: {}", path.native(), std::string_view(dlerror()));
  Find("ANeuralNetworksModel_create");
}

void* Library::Find(const char* name) const {
  void* function = dlsym(handle_, name);
  if (!function) Fail("{:?} has no function {}", path_.native(), name);
  return function;
}

bool Library::Has(const char* name) const { return dlsym(handle_, name) != nullptr; }

void CheckResult(const char* function, int code) {
  if (code == 0) return;
  if (code < 0 || code >= std::ssize(kResultNames)) Fail("{} gave the code {}", function, code);
  Fail("{} gave {}", function, kResultNames[code]);
}

}  // namespace lockstep::nnapi::client
