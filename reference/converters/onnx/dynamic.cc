// Control flow, and the operators that select by value.
#include <algorithm>
#include <ranges>

#include "reference/converters/common/control_flow.h"
#include "reference/converters/onnx/emitter.h"
#include "specs/ir/regions.h"

namespace lockstep::onnx_writer {
namespace {

Tensors Part(const Tensors& tensors, int64_t first, int64_t end) {
  return {tensors.begin() + first, tensors.begin() + end};
}

Tensors NonZero(Emitter& e, std::string_view op_type) {
  return {e.Emit("Transpose", {e.Emit(op_type, e.operands, {}, DType::kI64)})};
}

Tensors Compress(Emitter& e, std::string_view op_type) {
  const bool is_flat = e.implied() && e.x.rank() == 1;
  return {e.Emit(op_type, e.operands,
                 is_flat ? OnnxAttributes() : OnnxAttributes{{"axis", e.Axis(e.axis())}})};
}

Tensors Unique(Emitter& e, std::string_view op_type) {
  OnnxAttributes attrs = {{"sorted", e.attributes.Flag(Attr::kSorted) ? 1 : 0}};
  if (e.synonyms()) attrs.emplace_back("axis", e.Axis(0));
  std::vector<std::optional<DType>> dtypes(e.node.results.size() + 1, DType::kI64);
  dtypes.front().reset();
  // The second is the first places.
  Tensors results = e.EmitMany(op_type, e.operands, attrs, dtypes);
  results.erase(results.begin() + 1);
  return results;
}

Tensors NonMaxSuppression(Emitter& e, std::string_view op_type) {
  const auto real = [&](Attr attr) { return e.Filled(DType::kF32, {1}, e.attributes.Real(attr)); };
  return {e.Emit(op_type,
                 {e.In(1), e.In(0), e.List({e.attributes.Int(Attr::kK)}), real(Attr::kOverlap),
                  real(Attr::kLeastScore)},
                 {{"center_point_box", e.attributes.Flag(Attr::kCentred) ? 1 : 0}}, DType::kI64)};
}

Tensors If(Emitter& e, std::string_view op_type) {
  return e.EmitWithSubgraphs(op_type, {e.operands.back()}, {},
                             {e.Lowered("then_branch", e.attributes.GraphOf(Attr::kThen)),
                              e.Lowered("else_branch", e.attributes.GraphOf(Attr::kElse))},
                             Part(e.operands, 0, std::ssize(e.operands) - 1));
}

// It counts in i64, and has the condition second among its inputs and first among its outputs.
Graph BodyOfLoop(const Graph& own) {
  GraphBuilder body;
  Values inputs = {body.AddInput({DType::kI64})};
  body.AddInput({DType::kBool});
  for (ValueId id : own.inputs().subspan(1)) inputs.push_back(body.AddInput(own.TypeOf(id)));
  if (const DType dtype = own.TypeOf(own.inputs()[0]).dtype; dtype != DType::kI64) {
    inputs[0] = body.Add(Op::kCast, {inputs[0]}, {{Attr::kTo, dtype}});
  }
  Values outputs = body.Inline(own, inputs);
  std::ranges::rotate(outputs, outputs.end() - 1);
  return std::move(body).Build(outputs);
}

Tensors Loop(Emitter& e, std::string_view op_type) {
  const int64_t count = std::ssize(e.operands) - 2;
  const int64_t carried = e.attributes.Int(Attr::kCarried);
  const Graph own = BodyToWrite(e);
  Subgraph body = e.Lowered("body", BodyOfLoop(own));
  for (const auto& [type, output] :
       std::views::zip(e.ResultTypes(), body.model->outputs | std::views::drop(1)) |
           std::views::drop(carried)) {
    body.model->tensors[output].stays_closed = type.shape.front() == 0;
  }
  // ONNX's text and its runtimes disagree on whether the body's condition then counts.
  const std::optional<Tensor>& next = own.values()[own.outputs().back()].constant;
  const bool only_counts = e.ScalarOf(count + 1) == 1 && next && next->bytes()[0] != std::byte{0};
  Tensors inputs = {e.Cast(e.In(count), DType::kI64),
                    e.implied() && only_counts ? kNoTensor : e.operands.back()};
  inputs.append_range(Part(e.operands, 0, carried));
  return e.EmitWithSubgraphs(op_type, inputs, {}, {body}, Part(e.operands, carried, count));
}

// The carried values come before the scanned ones.
Tensors Scan(Emitter& e, std::string_view op_type) {
  const int64_t scanned = e.attributes.Int(Attr::kScanned);
  const int64_t count = scanned + e.attributes.Int(Attr::kCarried);
  Subgraph body = e.Lowered("body", e.attributes.GraphOf(Attr::kBody));
  Tensors inputs = Part(e.operands, 0, count);
  for (Tensors* list : {&inputs, &body.model->inputs}) {
    if (std::ssize(*list) >= count) {
      std::rotate(list->begin(), list->begin() + scanned, list->begin() + count);
    }
  }
  OnnxAttributes attrs = {{"num_scan_inputs", scanned}};
  if (e.Axis(e.axis()) != 0) attrs.emplace_back("scan_input_axes", Ints(scanned, e.Axis(e.axis())));
  if (e.attributes.Flag(Attr::kReverse))
    attrs.emplace_back("scan_input_directions", Ints(scanned, 1));
  return e.EmitWithSubgraphs(op_type, inputs, attrs, {body},
                             Part(e.operands, count, std::ssize(e.operands)));
}

}  // namespace

std::span<const Row> DynamicLowerings() {
  using enum Op;
  static constexpr auto kLowerings = std::to_array<Row>({
      {{kNonZero}, "NonZero", NonZero},
      {{kCompress}, "Compress", Compress},
      {{kUnique}, "Unique", Unique},
      {{kNonMaxSuppression}, "NonMaxSuppression", NonMaxSuppression},
      {{kIf}, "If", If},
      {{kLoop}, "Loop", Loop},
      {{kScan}, "Scan", Scan},
  });
  return kLowerings;
}

}  // namespace lockstep::onnx_writer
