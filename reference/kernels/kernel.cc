#include "reference/kernels/kernel.h"

#include <array>
#include <stdexcept>

namespace lockstep::reference {

const Kernel& KernelFor(Op op) {
  static const auto kKernels = [] {
    std::array<const Kernel*, kOpCount> kernels = {};
    for (KernelTable* table : {UnaryKernels, ActivationKernels, BinaryKernels, DivisionKernels,
                               CastKernels, QuantizationKernels, ReductionKernels, SelectionKernels,
                               SoftmaxKernels, StandardizationKernels, ScalingNormKernels,
                               LinearKernels, ResizeKernels, MovementKernels, IndexingKernels}) {
      for (const Kernel& kernel : table()) kernels[static_cast<size_t>(kernel.op)] = &kernel;
    }
    return kernels;
  }();
  const Kernel* kernel = kKernels[static_cast<size_t>(op)];
  if (!kernel) throw std::logic_error(StrFormat("the reference has no kernel for {}", op));
  return *kernel;
}

}  // namespace lockstep::reference
