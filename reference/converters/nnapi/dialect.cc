#include <algorithm>
#include <ranges>

#include "reference/converters/common/constants.h"
#include "reference/converters/common/control_flow.h"
#include "reference/converters/nnapi/operators.h"
#include "reference/converters/nnapi/writer.h"
#include "specs/types/number_format.h"

namespace lockstep::nnapi::client {
namespace {

UnsupportedReason CheckType(const TensorType& type) {
  constexpr DTypeSet kPlain = kMovableOrWords.plain | DTypeSet{DType::kBool, DType::kI64};
  if (!(type.quantization ? kBytes : kPlain).contains(type.dtype)) {
    return "it computes nothing in this dtype";
  }
  if (type.element_count() == 0) return "a size of 0 means an unknown one";
  if (type.byte_size() > std::numeric_limits<uint32_t>::max()) return "it takes 4 GiB or more";
  if (!IsPerAxis(type)) return std::nullopt;
  const auto is_zero = [](int64_t zero_point) { return zero_point == 0; };
  return Unless(
      type.dtype == DType::kI8 && std::ranges::all_of(type.quantization->zero_points, is_zero),
      "scales per axis need i8 and zero points of 0");
}

UnsupportedReason CheckSignature(const Signature& signature, const NodeView& v) {
  if (!(v.x.quantization ? signature.types.quantized : signature.types.plain).contains(v.x.dtype)) {
    return "its operation does not take this type";
  }
  // The only i64 results that it accepts are indices, perhaps reshaped, and those fit 32 bits.
  if (v.x.dtype == DType::kI64 && !v.graph.values()[v.node.operands.front()].producer) {
    return "it has no 64-bit integers";
  }
  if (IsPerAxis(v.y) || (IsPerAxis(v.x) && v.node.op != Op::kDequantize)) {
    return "only weights have scales per axis";
  }
  int64_t rank = v.y.rank();
  for (ValueId id : v.node.operands) rank = std::max(rank, v.graph.TypeOf(id).rank());
  if (v.x.rank() < signature.least_rank || rank > signature.most_rank) {
    return StrFormat("its operation takes ranks from {} to {}", signature.least_rank,
                     signature.most_rank);
  }
  return std::nullopt;
}

Values NothingAtRankZero(Rewriter& r) { return r.x.rank() == 0 ? Values{r.operand(0)} : Values(); }

// No operation moves booleans, or chooses between them.
Values BooleansAsBytes(Rewriter& r) {
  if (r.x.dtype != DType::kBool) return {};
  Values operands = r.node.operands;
  for (ValueId& id : operands | std::views::drop(DataOperand(r.node.op))) {
    if (r.TypeOf(id).dtype != DType::kBool) continue;
    const Tensor* constant = r.ConstantOf(id);
    id = constant ? r.Constant(Tensor({DType::kU8, constant->shape()}, constant->bytes()))
                  : r.Cast(id, DType::kU8);
  }
  Values results = r.Again(operands);
  for (ValueId& id : results) id = r.Cast(id, DType::kBool);
  return results;
}

// Only convolutions take a scale for each filter.
Values MatMulAsConv(Rewriter& r) {
  const Tensor* constant = r.ConstantOf(r.operand(1));
  if (!r.x.quantization || !constant) return {};
  if (!IsPerAxis(constant->type()) || constant->type().rank() != 2) return {};
  const Tensor filters = Transposed(*constant, {1, 0});
  const int64_t depth = filters.shape()[1];
  Values operands = r.node.operands;
  operands[0] = r.Reshape(operands[0], {r.x.element_count() / depth, depth, 1, 1});
  operands[1] = r.Constant(
      Tensor(filters.type().WithShape({filters.shape()[0], depth, 1, 1}), filters.bytes()));
  const ValueId y = r.Add(Op::kConv, operands, {{Attr::kQuantization, r.results[0].quantization}});
  return {r.Reshape(y, r.results[0].shape)};
}

// The product may wrap, but then the difference wraps back.
Values RemainderOfWords(Rewriter& r) {
  if (r.x.dtype != DType::kI32) return {};
  const ValueId quotient = r.Add(Op::kFloorDiv, r.node.operands);
  return {r.Add(Op::kSub, {r.operand(0), r.Add(Op::kMul, {quotient, r.operand(1)})})};
}

}  // namespace

std::array<std::span<const Row>, 7> Tables() {
  return {ControlFlowLowerings(), ElementwiseLowerings(), MovementLowerings(), ProductLowerings(),
          RecurrentLowerings(),   ReductionLowerings(),   WindowLowerings()};
}

UnsupportedReason CheckRescaling(const NodeView& v) {
  return Unless(v.x.quantization == v.y.quantization, "its operation cannot rescale");
}

UnsupportedReason CheckResultScale(const NodeView& v, float scale, int64_t zero) {
  const Quantization fixed = {{scale}, {LowestInteger(v.y.dtype) + zero}};
  return Unless(v.y.quantization.value_or(fixed) == fixed, "its result has a fixed scale");
}

// The bounds allow for rounding an attribute to f32, but not to f16.
UnsupportedReason CheckScalars(const NodeView& v, std::initializer_list<double> numbers) {
  const auto is_held = [&](double number) {
    if (v.x.dtype == DType::kF16) return RoundToFloat(number, DType::kF16) == number;
    return number == 0 || std::isnormal(static_cast<float>(number));
  };
  return Unless(std::ranges::all_of(numbers, is_held), "its scalars cannot hold an attribute");
}

Dialect NnapiDialect() {
  using enum Op;
  constexpr OpSet kPickElements = {
      kReshape,      kTranspose,    kBroadcast,    kSlice,        kConcat, kSplit, kPad,
      kSpaceToDepth, kDepthToSpace, kSpaceToBatch, kBatchToSpace, kGather, kWhere, kResizeNearest};
  return {.name = "NNAPI",
          .check_type = CheckType,
          .check_node =
              [](const Graph& graph, const Node& node) {
                return ReasonOf(FindLowering(Tables(), {graph, node}, CheckSignature));
              },
          .rewrites = {{{kTranspose, kPad, kResizeLinear}, NothingAtRankZero},
                       {kPickElements, BooleansAsBytes},
                       {{kMatMul}, MatMulAsConv},
                       {{kRemainder}, RemainderOfWords},
                       {{kScan}, ScanAsLoop}},
          .fixed_point = true};
}

}  // namespace lockstep::nnapi::client
