#include "harness/targets/pytorch_module.h"

#include <dlfcn.h>

#include <cstdlib>

namespace lockstep {

std::unique_ptr<Target> LoadPyTorchTarget() {
  // Some kernels start OpenMP's threads, which then spin, whatever at::set_num_threads has said.
  setenv("OMP_NUM_THREADS", "1", /*overwrite=*/1);
  // oneDNN, and PyTorch's wrapper of it, each keep the kernels of their last 1024 shapes. Random
  // shapes do not recur, so those caches would only make a worker grow.
  setenv("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "0", /*overwrite=*/0);
  setenv("LRU_CACHE_CAPACITY", "1", /*overwrite=*/0);
  void* module = dlopen("liblockstep_pytorch.so", RTLD_LAZY | RTLD_LOCAL);
  void* create = module ? dlsym(module, "LockstepCreatePyTorchTarget") : nullptr;
  if (!create) Fail("cannot load PyTorch: {}", std::string(dlerror()));
  return std::unique_ptr<Target>(
      reinterpret_cast<decltype(&LockstepCreatePyTorchTarget)>(create)());
}

}  // namespace lockstep
