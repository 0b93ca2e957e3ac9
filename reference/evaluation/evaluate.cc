#include "reference/evaluation/evaluate.h"

#include <algorithm>
#include <array>
#include <deque>
#include <utility>

#include "reference/evaluation/composite_bounds.h"
#include "reference/evaluation/flatten.h"
#include "reference/kernels/dynamic_range.h"
#include "reference/kernels/kernel.h"
#include "reference/kernels/large_winograd.h"
#include "reference/kernels/quantization.h"
#include "reference/kernels/rounding.h"
#include "reference/kernels/winograd.h"
#include "specs/ir/decompose.h"
#include "specs/ops/operand_types.h"
#include "specs/ops/signature.h"

namespace lockstep {
namespace {

using reference::Call;
using reference::KernelFor;

// The operand as the kernel should see it. Any copy that this takes is kept in `copies`.
template <class Real>
std::span<const Interval<Real>> Load(const Bounds& operand, const Accuracy& accuracy,
                                     std::vector<Intervals<Real>>& copies) {
  const DType dtype = operand.type().dtype;
  const bool flush = accuracy.flush_subnormals && HasFloatScalars(dtype);
  const bool taint = accuracy.unspecified_infinity && HasFloatScalars(dtype);
  const Intervals<Real>* unchanged = flush || taint ? nullptr : operand.StoredAs<Real>();
  if (unchanged) return *unchanged;
  Intervals<Real>& copy = copies.emplace_back();
  operand.Visit([&](const auto& intervals) {
    copy.reserve(intervals.size());
    for (const auto& stored : intervals) {
      Interval<Real> x = ConvertInterval<Real>(stored);
      x.nan = x.nan || (taint && reference::MayExceed(x, FormatOf(dtype).max));
      copy.push_back(flush ? reference::OrFlushed(x, FormatOf(dtype).min_normal) : x);
    }
  });
  return copy;
}

enum class Errors : uint8_t { kAllowed, kNone };

template <class Real>
std::vector<Bounds> Run(auto kernel, std::span<const Bounds* const> operands,
                        std::vector<TensorType> result_types, const Attributes& attributes,
                        DType dtype, const Accuracy& accuracy, Errors errors = Errors::kAllowed) {
  Call<Real> call = {attributes, dtype, accuracy, reference::Arithmetic<Real>(dtype, accuracy)};
  if (errors == Errors::kNone)
    call.arithmetic.ulps = call.arithmetic.u = call.arithmetic.underflow = 0;
  std::vector<Intervals<Real>> copies;
  for (const Bounds* operand : operands) {
    const TensorType& type = operand->type();
    call.operands.push_back({type.shape, Load(*operand, accuracy, copies),
                             type.quantization ? &*type.quantization : nullptr});
  }
  for (const TensorType& type : result_types) {
    call.results.push_back({type.dtype, type.shape, Intervals<Real>(type.scalar_count())});
  }
  // Beside a 0, the other dimensions may be too large to loop over.
  if (!std::ranges::all_of(call.results, [](auto& result) { return result.values.empty(); })) {
    kernel(call);
  }

  std::vector<Bounds> results;
  for (size_t i = 0; i < result_types.size(); ++i) {
    Intervals<Real>& values = call.results[i].values;
    if (errors == Errors::kAllowed && HasFloatScalars(result_types[i].dtype)) {
      reference::RoundResults(values, ScalarDType(result_types[i].dtype), accuracy);
    }
    Bounds& result = results.emplace_back(std::move(result_types[i]), std::move(values));
    if (Intervals<Real>& typical = call.results[i].typical; !typical.empty()) {
      result = result.Or({Bounds(result.type(), std::move(typical))});
    }
  }
  return results;
}

std::vector<TensorType> TypesOf(std::span<const Bounds* const> operands) {
  std::vector<TensorType> types;
  types.reserve(operands.size());
  for (const Bounds* operand : operands) types.push_back(operand->type());
  return types;
}

// NOLINTBEGIN(misc-no-recursion): a composite's steps are primitives, and flat graphs are static.
// Anything, unless the node is sure to give the types that it states.
std::vector<Bounds> EvaluateDynamic(Op op, std::span<const Bounds* const> operands,
                                    const Attributes& attributes, const Contract& contract) {
  const std::vector<TensorType> types = InferResults(op, TypesOf(operands), attributes);
  if (auto results = BoundsIfDecided(op, operands, attributes, contract))
    return *std::move(results);
  std::vector<Bounds> results;
  results.reserve(types.size());
  for (const TensorType& type : types) {
    results.emplace_back(
        type, Intervals<Scalar>(type.scalar_count(), Interval<Scalar>::Anything(type.dtype)));
  }
  return results;
}

std::vector<Bounds> Evaluate(Op op, std::span<const Bounds* const> operands,
                             const Attributes& attributes, const Contract& contract,
                             Errors errors) {
  if (IsDynamic(op)) return EvaluateDynamic(op, operands, attributes, contract);
  if (IsComposite(op)) {
    return reference::EvaluateComposite(op, operands, attributes,
                                        errors == Errors::kAllowed ? &contract : nullptr);
  }
  const std::vector<TensorType> types = TypesOf(operands);
  std::vector<TensorType> results = InferResults(op, types, attributes);

  const DType dtype = types[DataOperand(op)].dtype;
  const Accuracy accuracy = contract.For(op, dtype);
  if (SpecOf(op).quantized == Quantized::kRescaled && types[0].quantization) {
    const auto kernel = [&](Call<double>& call) { reference::Rescale(op, call); };
    return Run<double>(kernel, operands, std::move(results), attributes, dtype, accuracy, errors);
  }
  if (IsDynamicRange(attributes)) {
    const auto kernel = [&](Call<double>& call) { reference::DynamicRangeProduct(op, call); };
    return Run<double>(kernel, operands, std::move(results), attributes, dtype, accuracy, errors);
  }
  // Indices do not count: double holds every one that is in range.
  if (NeedsExtendedPrecision(dtype) ||
      (op == Op::kCast && NeedsExtendedPrecision(results[0].dtype))) {
    return Run<Scalar>(KernelFor(op).extended, operands, std::move(results), attributes, dtype,
                       accuracy, errors);
  }
  return Run<double>(KernelFor(op).plain, operands, std::move(results), attributes, dtype, accuracy,
                     errors);
}

// The stored numbers, in another dtype of the same kind.
Bounds InDType(const Bounds& x, DType dtype, const Contract& contract) {
  if (x.type().dtype == dtype) return x;
  const auto retyped = [](const Bounds& bounds, const std::optional<Quantization>& quantization) {
    const TensorType type = {bounds.type().dtype, bounds.type().shape, quantization};
    return bounds.Visit([&](const auto& intervals) { return Bounds(type, intervals); });
  };
  const Bounds plain = retyped(x, std::nullopt);
  const Overflow overflow = kIntegers.contains(dtype) ? Overflow::kWrap : Overflow::kUnspecified;
  const Attributes attributes =
      CompleteAttributes(Op::kCast, {{Attr::kTo, dtype}, {Attr::kOverflow, overflow}});
  return retyped(Evaluate(Op::kCast, std::array{&plain}, attributes, contract, Errors::kAllowed)[0],
                 x.type().quantization);
}

// The dtype in which the operator holds values of this one.
DType HeldAs(DType dtype, Op op, const Contract& contract) {
  return contract.Allows(Relaxation::Kind::kNarrowed, op, dtype) ? Narrowed(dtype) : dtype;
}

bool Narrows(Op op, DType data, const Attributes& attributes, const Contract& contract) {
  // Its steps are narrowed one by one.
  if (IsDynamic(op)) return false;
  const auto is_narrowed = [&](DType dtype) { return HeldAs(dtype, op, contract) != dtype; };
  return is_narrowed(data) ||
         (attributes.Find(Attr::kTo) != nullptr && is_narrowed(attributes.Type(Attr::kTo)));
}

std::vector<Bounds> EvaluateNarrowed(Op op, std::span<const Bounds* const> operands,
                                     Attributes attributes, const Contract& contract) {
  const std::vector<TensorType> wide = InferResults(op, TypesOf(operands), attributes);
  std::deque<Bounds> copies;
  std::vector<const Bounds*> narrow;
  narrow.reserve(operands.size());
  for (const Bounds* x : operands) {
    narrow.push_back(
        &copies.emplace_back(InDType(*x, HeldAs(x->type().dtype, op, contract), contract)));
  }
  if (attributes.Find(Attr::kTo)) {
    attributes.Set(Attr::kTo, HeldAs(attributes.Type(Attr::kTo), op, contract));
  }
  std::vector<Bounds> results = Evaluate(op, narrow, attributes, contract, Errors::kAllowed);
  for (size_t i = 0; i < results.size(); ++i) results[i] = InDType(results[i], wide[i].dtype, {});
  return results;
}

// An input or a constant. As an output it may be handed back untouched, as the target holds it, or
// through a copy, to which the contract applies as it does to a reshape.
Bounds OfLeaf(const Graph& graph, ValueId id, const Bounds& exact, const Contract& contract) {
  const TensorType& type = exact.type();
  Bounds held = AsHeld(exact, contract);
  if (contract.relaxations.empty() || !std::ranges::contains(graph.outputs(), id)) return held;
  // A reshape takes no scales per axis, and no relaxation changes the integers that it moves.
  if (type.quantization) return held.Or({exact});
  return held.Or({exact, EvaluateOp(Op::kReshape, std::array<const Bounds*, 1>{&held},
                                    {{Attr::kShape, type.shape}}, contract)[0]});
}

void AppendResults(const Node& node, const Contract& contract, std::vector<Bounds>& bounds) {
  std::vector<const Bounds*> operands;
  operands.reserve(node.operands.size());
  for (ValueId id : node.operands) operands.push_back(&bounds[id]);
  for (Bounds& result : EvaluateOp(node.op, operands, node.attributes, contract)) {
    bounds.push_back(std::move(result));
  }
}

std::vector<Relaxation> RelaxationsOfSteps(const Graph& graph, const Node& node,
                                           const Contract& contract) {
  if (IsDynamic(node.op)) return contract.relaxations;
  if (!IsComposite(node.op) || contract.relaxations.empty()) return {};
  const Decomposition decomposition(node.op, TypesOf(graph, node.operands), node.attributes);
  const std::span steps = decomposition.values();
  std::vector<Relaxation> relaxations = contract.Within(node.op, graph.DTypeOf(node)).relaxations;
  std::erase_if(relaxations, [&](const Relaxation& relaxation) {
    return std::ranges::none_of(steps, [&](const Decomposition::Value& step) {
      return step.op && relaxation.ops.contains(*step.op) &&
             (relaxation.dtypes.contains(step.type.dtype) ||
              relaxation.dtypes.contains(steps[step.operands[DataOperand(*step.op)]].type.dtype));
    });
  });
  return relaxations;
}

}  // namespace

std::vector<Bounds> EvaluateOp(Op op, std::span<const Bounds* const> operands,
                               const Attributes& attributes, const Contract& contract) {
  const bool narrows = DataOperand(op) < operands.size() &&
                       Narrows(op, operands[DataOperand(op)]->type().dtype, attributes, contract);
  std::vector<Bounds> results =
      narrows ? EvaluateNarrowed(op, operands, attributes, contract)
              : Evaluate(op, operands, attributes, contract, Errors::kAllowed);
  if (op == Op::kTopK && !attributes.Flag(Attr::kSorted)) {
    for (Bounds& result : results) result = result.InAnyOrderAlong(attributes.Int(Attr::kAxis));
  }
  return results;
}

std::vector<Bounds> EvaluateWithoutErrors(Op op, std::span<const Bounds* const> operands,
                                          const Attributes& attributes) {
  return Evaluate(op, operands, attributes, {}, Errors::kNone);
}
// NOLINTEND(misc-no-recursion)

Bounds AsHeld(const Bounds& leaf, const Contract& contract) {
  const DType dtype = leaf.type().dtype;
  return InDType(InDType(leaf, HeldAs(dtype, Op::kCast, contract), contract), dtype, {});
}

Bounds EvaluateBeforeQuantizing(Op op, std::span<const Bounds* const> operands,
                                const Attributes& attributes) {
  const std::vector<TensorType> types = TypesOf(operands);
  const TensorType real = {DType::kF32, InferResults(op, types, attributes)[0].shape};
  const auto kernel = [&](Call<double>& call) {
    call.y().values = reference::RealResult(op, call);
  };
  const DType dtype = types[0].dtype;
  return std::move(
      Run<double>(kernel, operands, {real}, attributes, dtype, Contract().For(op, dtype))[0]);
}

std::vector<Bounds> EvaluateGraph(const Graph& graph, std::span<const Tensor> inputs,
                                  const Contract& contract) {
  graph.CheckInputs(inputs);
  std::vector<Bounds> bounds;
  bounds.reserve(graph.values().size());
  auto next_input = inputs.begin();
  while (bounds.size() < graph.values().size()) {
    const Value& value = graph.values()[bounds.size()];
    if (!value.producer) {
      const Bounds exact(value.constant ? *value.constant : *next_input++);
      bounds.push_back(OfLeaf(graph, bounds.size(), exact, contract));
      continue;
    }
    AppendResults(graph.nodes()[*value.producer], contract, bounds);
  }
  return bounds;
}

std::vector<Bounds> Relax(const Graph& graph, std::span<const Bounds> strict,
                          const Contract& contract) {
  std::vector<Bounds> bounds;
  bounds.reserve(strict.size());
  std::vector<bool> changed(strict.size());
  while (bounds.size() < strict.size()) {
    const ValueId first = bounds.size();
    const Value& value = graph.values()[first];
    if (!value.producer) {
      bounds.push_back(OfLeaf(graph, first, strict[first], contract));
      changed[first] = HeldAs(value.type.dtype, Op::kCast, contract) != value.type.dtype;
      continue;
    }
    const Node& node = graph.nodes()[*value.producer];
    if (AccuracyOf(graph, node, contract) == AccuracyOf(graph, node, {}) &&
        std::ranges::none_of(node.operands, [&](ValueId id) -> bool { return changed[id]; })) {
      bounds.append_range(strict.subspan(first, node.results.size()));
      continue;
    }
    AppendResults(node, contract, bounds);
    for (ValueId id : node.results) changed[id] = true;
  }
  return bounds;
}

Accuracy AccuracyOf(const Graph& graph, const Node& node, const Contract& contract) {
  Accuracy accuracy = contract.For(node.op, graph.DTypeOf(node));
  accuracy.narrowed = Narrows(node.op, graph.DTypeOf(node), node.attributes, contract);
  accuracy.of_steps = RelaxationsOfSteps(graph, node, contract);
  if (!ComputesQuantized(node)) accuracy.requantization = Requantization::kNearest;
  const auto conv_may = [&](auto use) {
    return node.op == Op::kConv &&
           use(accuracy, graph.TypeOf(node.operands[1]).shape, node.attributes);
  };
  if (!conv_may(reference::MayUseWinograd)) accuracy.winograd_channels.reset();
  if (!conv_may(reference::MayUseLargeWinograd)) accuracy.large_winograd_channels.reset();
  return accuracy;
}

}  // namespace lockstep
