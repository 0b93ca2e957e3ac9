#include "runtime_under_test/kernels/elementwise.h"

#include <bit>
#include <utility>

#include "runtime_under_test/kernels/factories.h"

namespace lockstep::runtime {
namespace {

std::string_view RoutineName(Op op, const Attributes& attributes) {
  // Operators that are another's routine with constant or swapped operands.
  constexpr auto kAliases = std::to_array<std::pair<Op, Op>>({{Op::kRelu, Op::kMaximum},
                                                              {Op::kLeakyRelu, Op::kPrelu},
                                                              {Op::kGreater, Op::kLess},
                                                              {Op::kGreaterEqual, Op::kLessEqual}});
  for (const auto& [alias, routine] : kAliases) {
    if (op == alias) return ToString(routine);
  }
  const bool by_tanh = op == Op::kGelu && attributes.Chosen<Approximation>(Attr::kApproximation) ==
                                              Approximation::kTanh;
  return by_tanh ? "gelu_tanh" : ToString(op);
}

// What stands for 0: among stored integers, their zero point.
double StoredZero(const Attributes& attributes, DType dtype) {
  if (kFloats.contains(dtype) || !attributes.ResultQuantization()) return 0;
  return static_cast<double>(attributes.ResultQuantization()->zero_points[0]);
}

LoopNest BroadcastNest(std::span<const TensorType> operands, const TensorType& result) {
  std::array<Strides, LoopNest::kMaxTensors> strides = {};
  for (size_t i = 0; i < operands.size(); ++i) {
    strides[i] = BroadcastStrides(operands[i].shape, result.rank());
  }
  return {result.shape, strides};
}

Kernel Broadcasting(ElementFunction function, const std::vector<TensorType>& operands,
                    const TensorType& result) {
  return {[function = std::move(function), loop = BroadcastLoop(operands, result)](
              const Buffers& buffers) { loop(function, buffers.operands, buffers.results[0]); }};
}

}  // namespace

ElementFunction::ElementFunction(Op op, const Attributes& attributes, DType dtype,
                                 const InstructionSet& isa)
    : routine_(isa.maps.Find(RoutineName(op, attributes), dtype)),
      swaps_(op == Op::kGreater || op == Op::kGreaterEqual) {
  if (op == Op::kRelu) constants_.emplace_back(StoredZero(attributes, dtype), dtype, isa);
  for (Attr attr : {Attr::kAlpha, Attr::kBeta}) {
    if (attributes.Find(attr)) constants_.emplace_back(attributes.Real(attr), dtype, isa);
  }
}

BroadcastLoop::BroadcastLoop(const std::vector<TensorType>& operands, const TensorType& result)
    : nest_(BroadcastNest(operands, result)), result_size_(BytesOf(result.dtype)) {
  for (size_t i = 0; i < operands.size(); ++i) sizes_[i] = BytesOf(operands[i].dtype);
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
  return Broadcasting(select(DType::kU64), {in_parts(x[0]), in_parts(x[1]), in_parts(x[2])},
                      in_parts(operation.results[0]));
}

}  // namespace lockstep::runtime
