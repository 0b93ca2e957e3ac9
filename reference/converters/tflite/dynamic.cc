// Control flow, and the operators that select by value.
#include <algorithm>
#include <ranges>

#include "reference/converters/common/control_flow.h"
#include "reference/converters/tflite/emitter.h"
#include "specs/ir/regions.h"

namespace lockstep::tflite {
namespace {

// Its size is -1 on that axis.
TensorIndex ReshapeOpen(const Emitter& e, TensorIndex x, const Shape& shape) {
  Shape written = shape;
  written.front() = -1;
  return e.Add({Code::RESHAPE}, {x, e.Integers(written)}, e.TypeAt(x).WithShape(shape));
}

Tensors Compress(const Emitter& e) {
  const int64_t count = e.y.shape[e.axis()];
  const TensorIndex places = e.Add({Code::WHERE}, {e.In(1)}, {DType::kI64, {count, 1}});
  return e.Emit({e.In(0), ReshapeOpen(e, places, {count})},
                OptionsOf(wire::CreateGatherOptions, e.Axis(e.axis()), 0));
}

UnsupportedReason CheckUnique(const NodeView& v) {
  return Unless(!v.attributes.Flag(Attr::kSorted) && !v.attributes.Flag(Attr::kCounts),
                "UNIQUE neither sorts nor counts");
}

Tensors Unique(const Emitter& e) {
  return e.Emit(e.operands, OptionsOf(wire::CreateUniqueOptions, wire::TensorType::INT64));
}

UnsupportedReason CheckSuppression(const NodeView& v) {
  return Unless(v.x.shape[0] * v.x.shape[1] == 1 && !v.attributes.Flag(Attr::kCentred),
                "NON_MAX_SUPPRESSION takes the corners of boxes, of one class in one image");
}

// It gives k places, and how many of them count.
Tensors Suppression(const Emitter& e) {
  const auto real = [&](Attr attr) {
    return e.Constant(TensorOfReals({DType::kF32}, {e.attributes.Real(attr)}));
  };
  const int64_t boxes = e.x.shape[2];
  const int64_t most = e.attributes.Int(Attr::kK);
  const int64_t count = e.y.shape[0];
  const Tensors kept = e.AddMany({e.code},
                                 {e.Reshape(e.In(1), {boxes, 4}), e.Reshape(e.In(0), {boxes}),
                                  e.Int(most), real(Attr::kOverlap), real(Attr::kLeastScore)},
                                 std::array<TensorType, 2>{{{DType::kI32, {most}}, {DType::kI32}}});
  const TensorIndex places = e.Add(
      {Code::SLICE}, {kept[0], e.Integers({0}), e.Reshape(kept[1], {1})}, {DType::kI32, {count}});
  return {e.Add({Code::PAD},
                {ReshapeOpen(e, e.Cast(places, DType::kI64), {count, 1}),
                 e.Integers({0, 0, 2, 0}, Shape{2, 2})},
                e.y)};
}

UnsupportedReason CheckRegions(std::span<const Graph* const> regions, const NodeView& v,
                               const Variant& variant) {
  const Dialect dialect = DialectOf(variant, v.options);
  return Unless(
      std::ranges::all_of(regions, [&](const Graph* each) { return CanLegalize(*each, dialect); }),
      "it lacks a node of a region");
}

Tensors If(const Emitter& e) {
  Tensors inputs = e.operands;
  std::ranges::rotate(inputs, inputs.end() - 1);
  return e.AddMany({.code = e.code,
                    .subgraphs = {Lower(e.attributes.GraphOf(Attr::kThen), e.variant, e.options),
                                  Lower(e.attributes.GraphOf(Attr::kElse), e.variant, e.options)}},
                   inputs, e.ResultTypes());
}

Tensors While(const Emitter& e) {
  const WhileLoop loop(e);
  Tensors inputs = {e.Constant(loop.first_trip)};
  inputs.append_range(e.operands);
  for (const Tensor& row : loop.first_rows) inputs.push_back(e.Constant(row));
  const Tensors values =
      e.AddMany({.code = e.code,
                 .subgraphs = {Lower(loop.condition, e.variant, e.options),
                               Lower(loop.body, e.variant, e.options, Outputs::kMayPassThrough)}},
                inputs, loop.results);
  Tensors results(values.begin() + 1, values.begin() + 1 + e.attributes.Int(Attr::kCarried));
  for (TensorIndex stack : std::span(values).last(loop.first_rows.size())) {
    const TensorType& type = e.graph.TypeOf(e.node.results[results.size()]);
    Ints starts(type.rank());
    starts.front() = 1;
    results.push_back(
        e.Add({Code::SLICE}, {stack, e.Integers(starts), e.Integers(Ints(type.rank(), -1))}, type));
  }
  return results;
}

}  // namespace

UnsupportedReason CheckControlFlow(const Variant& variant, const NodeView& v) {
  if (v.node.op != Op::kLoop) return CheckRegions(RegionsOf(v.attributes), v, variant);
  const WhileLoop loop(v);
  return CheckRegions(std::array{&loop.condition, &loop.body}, v, variant);
}

std::span<const Row> DynamicLowerings() {
  using enum Code;
  using enum Op;
  static constexpr auto kLowerings = std::to_array<Row>({
      {{kNonZero}, WHERE, WithoutOptions},
      {{kCompress}, GATHER, Compress},
      {{kUnique}, UNIQUE, Unique, CheckUnique},
      {{kNonMaxSuppression}, NON_MAX_SUPPRESSION_V4, Suppression, CheckSuppression},
      {{kIf}, IF, If},
      {{kLoop}, WHILE, While},
  });
  return kLowerings;
}

}  // namespace lockstep::tflite
