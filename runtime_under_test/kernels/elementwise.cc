#include "runtime_under_test/kernels/elementwise.h"

#include <bit>

#include "runtime_under_test/kernels/conversion.h"
#include "runtime_under_test/kernels/factories.h"
#include "runtime_under_test/kernels/loop_nest.h"

namespace lockstep::runtime {
namespace {

std::string_view RoutineName(Op op, const Attributes& attributes) {
  const bool by_tanh = op == Op::kGelu && attributes.Chosen<Approximation>(Attr::kApproximation) ==
                                              Approximation::kTanh;
  return by_tanh ? "gelu_tanh" : ToString(op);
}

Kernel Broadcasting(const ElementFunction& function, std::span<const TensorType> operands,
                    const TensorType& result) {
  std::array<Strides, LoopNest::kMaxTensors> strides = {};
  LoopNest::Offsets sizes = {};
  for (size_t i = 0; i < operands.size(); ++i) {
    strides[i] = BroadcastStrides(operands[i].shape, result.rank());
    sizes[i] = BytesOf(operands[i].dtype);
  }
  return {[function, sizes, result_size = BytesOf(result.dtype),
           nest = LoopNest(result.shape, strides)](const Buffers& buffers) {
    const LoopNest::Loop& row = nest.row();
    std::byte* to = buffers.results[0];
    nest.ForEachRow([&](const LoopNest::Offsets& offsets) {
      simd::Streams streams;
      for (size_t i = 0; i < buffers.operands.size(); ++i) {
        streams[i] = {buffers.operands[i] + offsets[i] * sizes[i], row.steps[i] == 0};
      }
      function(streams, to, row.count);
      to += row.count * result_size;
    });
  }};
}

}  // namespace

ElementFunction::ElementFunction(Op op, const Attributes& attributes, DType dtype,
                                 const InstructionSet& isa)
    : routine_(isa.maps.Find(RoutineName(op, attributes), dtype)) {
  if (!attributes.Find(Attr::kAlpha)) return;
  const double alpha = attributes.Real(Attr::kAlpha);
  Conversion(DType::kF64, dtype, isa)(reinterpret_cast<const std::byte*>(&alpha),
                                      alpha_.emplace().data(), 1);
}

Kernel ElementwiseKernel(const Operation& operation, const InstructionSet& isa) {
  return Broadcasting(ElementFunction(operation.op, operation.attributes, operation.dtype(), isa),
                      operation.operands, operation.results[0]);
}

// Selection only moves bits, so the unsigned routines serve every dtype.
Kernel WhereKernel(const Operation& operation, const InstructionSet& isa) {
  const auto select = [&](DType bits) { return ElementFunction(Op::kWhere, {}, bits, isa); };
  if (operation.dtype() != DType::kC128) {
    constexpr std::array kBySize = {DType::kU8, DType::kU16, DType::kU32, DType::kU64};
    const DType bits = kBySize[std::countr_zero(static_cast<uint64_t>(BytesOf(operation.dtype())))];
    return Broadcasting(select(bits), operation.operands, operation.results[0]);
  }
  // No lane is that wide, so the two parts become a last axis.
  const auto in_parts = [](TensorType type) {
    type.shape.push_back(ScalarsPerElement(type.dtype));
    type.dtype = ScalarDType(type.dtype);
    return type;
  };
  const std::vector<TensorType>& x = operation.operands;
  return Broadcasting(select(DType::kU64),
                      std::array{in_parts(x[0]), in_parts(x[1]), in_parts(x[2])},
                      in_parts(operation.results[0]));
}

}  // namespace lockstep::runtime
