#include "harness/formats/without_libtorch/without_libtorch.h"

const lockstep::runtime::pytorch::LibTorch* LockstepLibTorch() {
  return &lockstep::runtime::pytorch::WithoutLibTorch();
}
