#include "reference/evaluation/allowed_outputs.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "reference/evaluation/evaluate.h"

namespace lockstep {
namespace {

bool HasTypeOf(const Bounds& bounds, const Tensor& tensor) {
  return tensor.dtype() == bounds.type().dtype && tensor.shape() == bounds.type().shape;
}

// The elements of the node's operand that the indices name, unless the indices are wrong
// themselves.
std::optional<Bounds> PickedElements(const Node& top_k, std::span<const Bounds> bounds,
                                     const Tensor& indices, const Contract& contract) {
  const Bounds& allowed = bounds[top_k.results[1]];
  if (!HasTypeOf(allowed, indices) || !allowed.Violations(indices).empty()) return std::nullopt;
  const Bounds picks(indices);
  const Bounds& x = bounds[top_k.operands[0]];
  // Any change that the contract allows top_k to make to an element, such as flushing it, is
  // allowed here too.
  Contract of_top_k;
  for (Relaxation relaxation : contract.relaxations) {
    if (!relaxation.ops.contains(Op::kTopK)) continue;
    relaxation.ops = {Op::kGatherElements};
    of_top_k.relaxations.push_back(std::move(relaxation));
  }
  return EvaluateOp(Op::kGatherElements, std::array{&x, &picks},
                    {{Attr::kAxis, top_k.attributes.Int(Attr::kAxis)}}, of_top_k)[0];
}

Scalar LargestFinite(const Bounds& bounds) {
  Scalar largest = 0;
  for (int64_t at = 0; at < bounds.type().scalar_count(); ++at) {
    if (bounds.At(at).IsFinite()) largest = std::max(largest, bounds.At(at).Magnitude());
  }
  return largest;
}

// Whether its floats are only moved or picked from its inputs, which every kernel does exactly.
// Without an input of floats, the reader may have computed them.
bool OnlyMovesFloats(const Graph& graph) {
  const auto is_float = [&](ValueId id) { return HasFloatScalars(graph.TypeOf(id).dtype); };
  const auto computes = [&](const Node& node) {
    return SpecOf(node.op).quantized != Quantized::kCarried &&
           std::ranges::any_of(node.results, is_float);
  };
  return std::ranges::any_of(graph.inputs(), is_float) &&
         std::ranges::none_of(graph.nodes(), computes);
}

}  // namespace

Bounds ForAnyKernel(const Graph& graph, std::span<const Bounds> bounds, const Bounds& output) {
  const DType dtype = output.type().dtype;
  if (!graph.native_file() || !HasFloatScalars(dtype) || OnlyMovesFloats(graph)) return output;
  // 256 roundings of f32, for the least stable kernel. A kernel of halves then rounds that result.
  constexpr Scalar kShare = 0x1p-16L;
  const int digits = BitsOf(dtype) - kDTypeTable[dtype].exponent_bits;
  const Scalar last_rounding = kHalves.contains(dtype) ? std::ldexp(1.0L, -digits) : 0;
  Scalar largest = LargestFinite(output);
  for (ValueId id : graph.inputs()) {
    if (HasFloatScalars(graph.TypeOf(id).dtype))
      largest = std::max(largest, LargestFinite(bounds[id]));
  }
  Intervals<Scalar> widened;
  for (int64_t at = 0; at < output.type().scalar_count(); ++at) {
    widened.push_back(output.At(at).Widened(kShare * largest).Widened(0, last_rounding));
  }
  return {output.type(), std::move(widened)};
}

std::vector<Bounds> AllowedOutputs(const Graph& graph, std::span<const Bounds> bounds,
                                   std::span<const Tensor> outputs, const Contract& contract) {
  const std::span<const ValueId> ids = graph.outputs();
  std::vector<Bounds> allowed;
  for (const auto& [id, output] : std::views::zip(ids, outputs)) {
    if (!HasTypeOf(bounds[id], output)) {
      allowed.push_back(bounds[id]);
      continue;
    }
    allowed.push_back(ForAnyKernel(graph, bounds, bounds[id].FittedTo(output)));
    const std::optional<NodeId> producer = graph.values()[id].producer;
    if (!producer) continue;
    const Node& node = graph.nodes()[*producer];
    if (node.op != Op::kTopK || node.attributes.Flag(Attr::kSorted) || id != node.results[0] ||
        !allowed.back().Violations(output).empty()) {
      continue;
    }
    const auto indices = std::ranges::find(ids, node.results[1]);
    if (indices == ids.end()) continue;
    allowed.back() = PickedElements(node, bounds, outputs[indices - ids.begin()], contract)
                         .value_or(allowed.back());
  }
  return allowed;
}

}  // namespace lockstep
