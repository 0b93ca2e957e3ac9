// Reductions and softmax.
#include "runtime_under_test/kernels/reduction.h"

#include <algorithm>
#include <utility>

#include "runtime_under_test/kernels/conversion.h"
#include "runtime_under_test/kernels/factories.h"

namespace lockstep::runtime {
namespace {

std::string_view FoldName(Op op) {
  if (op == Op::kReduceProd) return "mul";
  if (op == Op::kReduceMax) return "maximum";
  return op == Op::kReduceMin ? "minimum" : "add";
}

// One fold for each run of neighbouring axes, the last run first. There is always at least one.
std::vector<AroundAxis> PlanFolds(const Operation& operation) {
  Shape shape = operation.operands[0].shape;
  const Ints& axes = operation.attributes.List(Attr::kAxes);
  if (axes.empty() || ElementCount(shape) == 0) {
    return {AroundAxis(Shape{axes.empty() ? 1 : 0, operation.results[0].element_count()}, 0)};
  }
  std::vector<AroundAxis> folds;
  for (size_t i = axes.size(); i-- > 0;) {
    if (i > 0 && axes[i - 1] + 1 == axes[i]) {
      shape[axes[i - 1]] *= shape[axes[i]];
    } else {
      folds.emplace_back(shape, axes[i]);
    }
    shape[axes[i]] = 1;
  }
  return folds;
}

}  // namespace

Kernel FoldKernel(const Operation& operation, const InstructionSet& isa) {
  std::vector<AroundAxis> folds = PlanFolds(operation);
  const int64_t size = BytesOf(operation.dtype());
  // Partial results alternate between two halves of the scratch memory. The first is the largest.
  const int64_t half = folds.size() == 1 ? 0 : Aligned(folds[0].outer * folds[0].inner * size);
  return {
      [=, folds = std::move(folds),
       fold = isa.folds.Find(FoldName(operation.op), operation.dtype())](const Buffers& buffers) {
        const std::byte* from = buffers.operands[0];
        for (size_t i = 0; i < folds.size(); ++i) {
          std::byte* to =
              i + 1 == folds.size() ? buffers.results[0] : buffers.scratch + i % 2 * half;
          FoldAxis(fold, folds[i], size, from, to);
          from = to;
        }
      },
      2 * half};
}

Kernel MeanKernel(const Operation& operation, const InstructionSet& isa) {
  Kernel sum = FoldKernel(operation, isa);
  const int64_t count = operation.results[0].element_count();
  const int64_t terms = operation.operands[0].element_count() / count;
  return {[count, divisor = Numbers(static_cast<double>(terms), operation.dtype(), isa),
           add_up = std::move(sum.run),
           divide = isa.maps.Find("div", operation.dtype())](const Buffers& buffers) {
            add_up(buffers);
            divide({{{buffers.results[0]}, divisor.Repeated()}}, buffers.results[0], count);
          },
          sum.scratch_bytes};
}

Kernel SoftmaxKernel(const Operation& operation, const InstructionSet& isa) {
  const AroundAxis x(operation.operands[0].shape, operation.attributes.Int(Attr::kAxis));
  const int64_t slab = x.length * x.inner * BytesOf(operation.dtype());
  return {[=, softmax = isa.softmaxes.Find(ToString(operation.op), operation.dtype())](
              const Buffers& buffers) {
    for (int64_t o = 0; o < x.outer; ++o) {
      softmax(buffers.operands[0] + o * slab, buffers.results[0] + o * slab, x.length, x.inner);
    }
  }};
}

}  // namespace lockstep::runtime
