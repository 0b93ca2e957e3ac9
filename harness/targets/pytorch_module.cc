#include "harness/targets/pytorch_module.h"

#include <dlfcn.h>

namespace lockstep {

std::unique_ptr<Target> LoadPyTorchTarget() {
  void* module = dlopen("liblockstep_pytorch.so", RTLD_LAZY | RTLD_LOCAL);
  void* create = module ? dlsym(module, "LockstepCreatePyTorchTarget") : nullptr;
  if (!create) Fail("cannot load PyTorch: {}", std::string(dlerror()));
  return std::unique_ptr<Target>(
      reinterpret_cast<decltype(&LockstepCreatePyTorchTarget)>(create)());
}

}  // namespace lockstep
