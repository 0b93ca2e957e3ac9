#include <algorithm>
#include <ranges>
#include <utility>

#include "reference/converters/common/open_sizes.h"
#include "reference/converters/tflite/serialize.h"

namespace lockstep::tflite {
namespace {

Listing ListingOf(const Subgraph* subgraph) {
  const FlatModel& model = subgraph->model;
  Listing listing = {.inputs = model.inputs, .outputs = model.outputs};
  for (const FlatTensor& tensor : model.tensors) {
    listing.tensors.push_back({tensor.type.shape, tensor.constant ? &*tensor.constant : nullptr});
  }
  for (const FlatOperator& op : model.operators)
    listing.operations.push_back({op.inputs, op.outputs});
  return listing;
}

Operator OperatorFor(SizeOp op, const Variant& variant, DType result) {
  using enum Code;
  constexpr auto kNone = wire::Activation::NONE;
  // In the order of SizeOp.
  return std::to_array<Operator>(
      {{SHAPE, OptionsOf(wire::CreateShapeOptions, wire::TensorType::INT32)},
       {GATHER, OptionsOf(wire::CreateGatherOptions, 0, 0)},
       {ADD, OptionsOf(wire::CreateAddOptions, kNone, true)},
       {MUL, OptionsOf(wire::CreateMulOptions, kNone)},
       {DIV, OptionsOf(wire::CreateDivOptions, kNone)},
       {CONCATENATION, OptionsOf(wire::CreateConcatenationOptions, 0, kNone)},
       {RESHAPE},
       {CAST, OptionsOf(wire::CreateCastOptions, wire::TensorType::INT32, variant.TypeFor(result))},
       {FILL},
       {RANGE}})[std::to_underlying(op)];
}

void Compute(const ComputedConstant& computed, const Variant& variant, Subgraph& subgraph) {
  std::vector<FlatTensor>& tensors = subgraph.model.tensors;
  size_t position = computed.first_use;
  const auto emit = [&](SizeOp op, Tensors inputs, const TensorType& result) {
    if (op == SizeOp::kExpand) std::ranges::reverse(inputs);
    const bool counts = computed.kind == ComputedConstant::Kind::kCount &&
                        (op == SizeOp::kRange || op == SizeOp::kReshape);
    const TensorIndex output =
        subgraph.AddTensor({.type = result, .open = std::vector(result.rank(), counts)});
    subgraph.Insert(position++, OperatorFor(op, variant, result.dtype), std::move(inputs),
                    {output});
    return output;
  };
  WriteComputation(
      computed,
      {DType::kI32, [&](TensorIndex index) { return tensors[index].type.rank(); },
       [&](const Tensor& tensor) { return subgraph.AddTensor({tensor.type(), tensor}); }, emit});
  subgraph.model.operators[position - 1].outputs = {computed.tensor};
  tensors.pop_back();
  tensors[computed.tensor].constant.reset();
}

std::span<Subgraph> CalledBy(Subgraph& subgraph, size_t position) {
  const std::optional<size_t> detail = subgraph.model.operators[position].detail;
  return detail ? subgraph.operators[*detail].subgraphs : std::span<Subgraph>();
}

}  // namespace

// A file has sizes for the open axes too. They are those of the first occasion.
// NOLINTNEXTLINE(misc-no-recursion): kMaxNesting bounds it.
void LeaveSizesOpen(std::span<Subgraph* const> subgraphs, const Variant& variant) {
  const OpenSizes open =
      FindOpenSizes(std::vector(std::from_range, subgraphs | std::views::transform(ListingOf)));
  Subgraph& first = *subgraphs.front();
  for (size_t position = 0; position < first.model.operators.size(); ++position) {
    for (size_t k = 0; k < CalledBy(first, position).size(); ++k) {
      std::vector<Subgraph*> inner;
      for (Subgraph* subgraph : subgraphs) {
        if (k < CalledBy(*subgraph, position).size())
          inner.push_back(&CalledBy(*subgraph, position)[k]);
      }
      LeaveSizesOpen(inner, variant);
    }
  }
  for (Subgraph* subgraph : subgraphs) {
    for (auto [tensor, by_axis] : std::views::zip(subgraph->model.tensors, open.sizes)) {
      for (auto [size, sizes] : std::views::zip(tensor.type.shape, by_axis)) {
        tensor.open.push_back(!sizes.empty());
        if (!sizes.empty()) size = sizes.front();
      }
    }
    for (const ComputedConstant& computed : open.constants | std::views::reverse) {
      Compute(computed, variant, *subgraph);
    }
  }
}

}  // namespace lockstep::tflite
