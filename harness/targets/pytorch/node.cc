// Brings a node's dtypes to those that PyTorch computes in.
#include "harness/targets/pytorch/operators.h"
#include "specs/ops/operand_types.h"

namespace lockstep::pytorch {

Tensors RunNode(const Graph& graph, const Node& node, Tensors operands) {
  if (ComputesQuantized(node)) return {RunQuantized(graph, node, operands)};
  if (IsDynamicRange(node.attributes)) return {RunDynamicRange(graph, node, std::move(operands))};
  constexpr DTypeSet kLacking = {DType::kU16, DType::kU32, DType::kU64};
  const DType dtype = graph.DTypeOf(node);
  // PyTorch moves few of these itself.
  if (kMinifloats.contains(dtype) && SpecOf(node.op).quantized == Quantized::kCarried) {
    for (at::Tensor& operand : operands) {
      if (operand.scalar_type() == ScalarTypeOf(dtype)) operand = operand.view(at::kByte);
    }
    Tensors results = RunPlain({node.op, std::move(operands), node.attributes, DType::kU8});
    for (at::Tensor& result : results) result = result.view(ScalarTypeOf(dtype));
    return results;
  }
  if (!kLacking.contains(dtype) || node.op == Op::kCast) {
    return RunPlain({node.op, std::move(operands), node.attributes, dtype});
  }
  for (at::Tensor& operand : operands) {
    if (operand.scalar_type() == ScalarTypeOf(dtype)) operand = ToInt64(operand);
  }
  const Call wide = {node.op, std::move(operands), node.attributes, DType::kI64};
  Tensors results = dtype == DType::kU64 ? RunOnUInt64Bits(wide) : RunPlain(wide);
  for (size_t i = 0; i < results.size(); ++i) {
    if (graph.TypeOf(node.results[i]).dtype != dtype) continue;
    results[i] = FromInt64(results[i], ScalarTypeOf(dtype));
  }
  return results;
}

}  // namespace lockstep::pytorch
