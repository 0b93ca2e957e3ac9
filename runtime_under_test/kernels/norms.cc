// The normalisations, other than softmax.
#include <algorithm>

#include "runtime_under_test/kernels/elementwise.h"
#include "runtime_under_test/kernels/factories.h"
#include "runtime_under_test/kernels/reduction.h"

namespace lockstep::runtime {
namespace {

// Applies the named routine to x [N, C, ...] and that many operands [C].
TensorMap PerChannel(std::string_view name, size_t parameters, const Operation& operation,
                     const InstructionSet& isa) {
  const AroundAxis x(operation.operands[0].shape, 1);
  const DType dtype = operation.dtype();
  std::vector<TensorType> operands(1 + parameters, {dtype, {x.length, 1}});
  operands[0] = WholeOf(x, dtype);
  return {isa.maps.Find(name, dtype), operands, operands[0]};
}

}  // namespace

Kernel LayerNormKernel(const Operation& operation, const InstructionSet& isa) {
  const AroundAxis x(operation.operands[0].shape, operation.attributes.Int(Attr::kAxis));
  const int64_t slab = x.length * x.inner * BytesOf(operation.dtype());
  const double epsilon = operation.attributes.Real(Attr::kEpsilon);
  return {[=, normalize = isa.layer_norms.Find(ToString(operation.op), operation.dtype())](
              const Buffers& buffers) {
    const std::byte* scale = buffers.operands.size() > 1 ? buffers.operands[1] : nullptr;
    const std::byte* bias = buffers.operands.size() > 2 ? buffers.operands[2] : nullptr;
    for (int64_t o = 0; o < x.outer; ++o) {
      normalize(buffers.operands[0] + o * slab, scale, bias, buffers.results[0] + o * slab,
                x.length * x.inner, epsilon);
    }
  }};
}

Kernel GroupNormKernel(const Operation& operation, const InstructionSet& isa) {
  const TensorType& x = operation.operands[0];
  const int64_t rows =
      x.shape[0] *
      (operation.op == Op::kGroupNorm ? operation.attributes.Int(Attr::kGroups) : x.shape[1]);
  const int64_t length = x.element_count() / rows;
  const int64_t slab = length * BytesOf(x.dtype);
  const double epsilon = operation.attributes.Real(Attr::kEpsilon);
  const size_t parameters = operation.operands.size() - 1;
  const TensorMap affine =
      PerChannel(parameters == 2 ? "multiply_add" : "mul", parameters, operation, isa);
  return {[=, normalize = isa.layer_norms.Find("layer_norm", x.dtype)](const Buffers& buffers) {
    std::byte* y = buffers.results[0];
    for (int64_t row = 0; row < rows; ++row) {
      normalize(buffers.operands[0] + row * slab, nullptr, nullptr, y + row * slab, length,
                epsilon);
    }
    if (parameters == 1) affine({y, buffers.operands[1]}, y);
    if (parameters == 2) affine({y, buffers.operands[1], buffers.operands[2]}, y);
  }};
}

Kernel BatchNormKernel(const Operation& operation, const InstructionSet& isa) {
  const DType dtype = operation.dtype();
  const TensorType& variance = operation.operands[4];
  return {[channels = variance.element_count(),
           epsilon = Numbers(operation.attributes.Real(Attr::kEpsilon), dtype, isa),
           add = isa.maps.Find("add", dtype), rsqrt = isa.maps.Find("rsqrt", dtype),
           standardize = PerChannel("subtract_multiply", 2, operation, isa),
           affine = PerChannel("multiply_add", 2, operation, isa)](const Buffers& buffers) {
            const auto& operands = buffers.operands;
            std::byte* factors = buffers.scratch;
            std::byte* y = buffers.results[0];
            add({{{operands[4]}, epsilon.Repeated()}}, factors, channels);
            rsqrt({{{factors}}}, factors, channels);
            standardize({operands[0], operands[3], factors}, y);
            affine({y, operands[1], operands[2]}, y);
          },
          variance.byte_size()};
}

// The result's buffer holds the squares until they are summed.
Kernel L2NormKernel(const Operation& operation, const InstructionSet& isa) {
  const AroundAxis x(operation.operands[0].shape, operation.attributes.Int(Attr::kAxis));
  const DType dtype = operation.dtype();
  const TensorMap divide(isa.maps.Find("div", dtype), {WholeOf(x, dtype), FoldOf(x, dtype)},
                         WholeOf(x, dtype));
  return {[=, epsilon = Numbers(operation.attributes.Real(Attr::kEpsilon), dtype, isa),
           multiply = isa.maps.Find("mul", dtype), sum = isa.folds.Find("add", dtype),
           sqrt = isa.maps.Find("sqrt", dtype),
           maximum = isa.maps.Find("maximum", dtype)](const Buffers& buffers) {
            const std::byte* from = buffers.operands[0];
            std::byte* y = buffers.results[0];
            std::byte* norms = buffers.scratch;
            const int64_t lines = x.outer * x.inner;
            multiply({{{from}, {from}}}, y, lines * x.length);
            FoldAxis(sum, x, BytesOf(dtype), y, norms);
            sqrt({{{norms}}}, norms, lines);
            maximum({{{norms}, epsilon.Repeated()}}, norms, lines);
            divide({from, norms}, y);
          },
          FoldOf(x, dtype).byte_size()};
}

Kernel LocalResponseNormKernel(const Operation& operation, const InstructionSet& isa) {
  const AroundAxis x(operation.operands[0].shape, 1);
  const Attributes& attributes = operation.attributes;
  const DType dtype = operation.dtype();
  const int64_t size = attributes.Int(Attr::kSize);
  const int64_t count = x.length * x.inner;
  const int64_t plane = x.inner * BytesOf(dtype);
  const int64_t image = x.length * plane;
  const Numbers weight(attributes.Real(Attr::kAlpha) / static_cast<double>(size), dtype, isa);
  const Numbers bias(attributes.Real(Attr::kBias), dtype, isa);
  const Numbers beta(attributes.Real(Attr::kBeta), dtype, isa);
  return {[=, multiply = isa.maps.Find("mul", dtype), sum = isa.folds.Find("add", dtype),
           multiply_add = isa.maps.Find("multiply_add", dtype), pow = isa.maps.Find("pow", dtype),
           divide = isa.maps.Find("div", dtype)](const Buffers& buffers) {
            std::byte* squares = buffers.scratch;
            for (int64_t n = 0; n < x.outer; ++n) {
              const std::byte* from = buffers.operands[0] + n * image;
              std::byte* y = buffers.results[0] + n * image;
              multiply({{{from}, {from}}}, squares, count);
              for (int64_t c = 0; c < x.length; ++c) {
                const int64_t first = std::max<int64_t>(c - size / 2, 0);
                const int64_t end = std::min(c + (size + 1) / 2, x.length);
                sum(squares + first * plane, y + c * plane, end - first, x.inner, x.inner);
              }
              multiply_add({{{y}, weight.Repeated(), bias.Repeated()}}, y, count);
              pow({{{y}, beta.Repeated()}}, y, count);
              divide({{{from}, {y}}}, y, count);
            }
          },
          image};
}

}  // namespace lockstep::runtime
