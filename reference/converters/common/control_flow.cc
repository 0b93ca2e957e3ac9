#include "reference/converters/common/control_flow.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "reference/converters/common/constants.h"
#include "specs/ir/regions.h"

namespace lockstep {
namespace {

Values AddInputs(GraphBuilder& builder, std::span<const TensorType> types) {
  Values inputs;
  for (const TensorType& type : types) inputs.push_back(builder.AddInput(type));
  return inputs;
}

Tensor ScalarOf(DType dtype, int64_t value) { return IntegerTensor({value}, dtype, Shape()); }

TensorType WithRows(TensorType type, int64_t rows) {
  type.shape.front() = rows;
  return type;
}

}  // namespace

Graph BodyToWrite(const NodeView& v) {
  Graph body = v.attributes.GraphOf(Attr::kBody);
  for (int trip = 0; trip < v.options.trip && ChangesCarriedShape(v.attributes); ++trip) {
    TensorTypes inputs = TypesOf(body, body.inputs());
    std::ranges::copy(TypesOf(body, body.outputs().first(v.attributes.Int(Attr::kCarried))),
                      inputs.begin() + 1);
    body = Resized(body, inputs);
  }
  return body;
}

WhileLoop::WhileLoop(const NodeView& v) : first_trip(v.TypeOf(v.operand_count() - 2)) {
  const Graph own = BodyToWrite(v);
  const size_t carried = v.attributes.Int(Attr::kCarried);
  TensorTypes types = TypesOf(own, own.inputs());
  const size_t limit = types.size();
  types.append_range(std::array{first_trip.type(), TensorType{DType::kBool}});
  results = {first_trip.type()};
  results.append_range(TypesOf(v.graph, v.node.operands));
  for (size_t k = 0; const TensorType& type : v.ResultTypes()) {
    if (k++ < carried) {
      results[k] = type;
      continue;
    }
    first_rows.emplace_back(WithRows(type, 1));
    types.push_back(WithRows(type, 1 + v.options.trip));
    results.push_back(WithRows(type, 1 + type.shape.front()));
  }

  GraphBuilder test;
  Values values = AddInputs(test, types);
  const ValueId goes_on =
      test.Add(Op::kAnd, {test.Add(Op::kLess, {values[0], values[limit]}), values[limit + 1]});
  condition = std::move(test).Build({goes_on});

  GraphBuilder trip;
  values = AddInputs(trip, types);
  const Values outputs = trip.Inline(own, std::span(values).first(limit));
  values[0] = trip.Add(Op::kAdd, {values[0], trip.AddConstant(ScalarOf(first_trip.dtype(), 1))});
  std::copy_n(outputs.begin(), carried, values.begin() + 1);
  values[limit + 1] = outputs.back();
  for (auto [stack, first, row] : std::views::zip(values | std::views::drop(limit + 2), first_rows,
                                                  outputs | std::views::drop(carried))) {
    const ValueId lifted = trip.Add(Op::kReshape, {row}, {{Attr::kShape, first.shape()}});
    stack = trip.Add(Op::kConcat, {stack, lifted}, {{Attr::kAxis, int64_t{0}}});
  }
  body = std::move(trip).Build(values);
}

// A loop carries something, so a scan that does not gets to carry its first sequence.
Values ScanAsLoop(Rewriter& r) {
  const Attributes& attributes = r.attributes();
  const int64_t scanned = attributes.Int(Attr::kScanned);
  const int64_t axis = attributes.Int(Attr::kAxis);
  const bool carries_spare = attributes.Int(Attr::kCarried) == 0;
  Values operands = r.node.operands;
  if (!carries_spare) std::ranges::rotate(operands, operands.begin() + scanned);
  const ValueId length = r.Constant(ScalarOf(DType::kI32, r.x.shape[axis]));

  GraphBuilder body;
  ValueId place = body.AddInput({DType::kI32});
  Values inputs;
  for (ValueId operand : operands) inputs.push_back(body.AddInput(r.TypeOf(operand)));
  const ValueId spare = inputs.front();
  if (!carries_spare) std::ranges::rotate(inputs, inputs.end() - scanned);
  if (attributes.Flag(Attr::kReverse)) {
    place =
        body.Add(Op::kSub, {body.AddConstant(ScalarOf(DType::kI32, r.x.shape[axis] - 1)), place});
  }
  for (ValueId& sequence : inputs | std::views::take(scanned)) {
    sequence = body.Add(Op::kGather, {sequence, place}, {{Attr::kAxis, axis}});
  }
  Values outputs = body.Inline(attributes.GraphOf(Attr::kBody), inputs);
  outputs.push_back(body.AddConstant(ScalarOf(DType::kBool, 1)));
  TensorTypes results = r.results;
  if (carries_spare) {
    outputs.insert(outputs.begin(), spare);
    results.insert(results.begin(), r.x);
  }

  operands.append_range(std::array{length, r.Constant(ScalarOf(DType::kBool, 1))});
  const Values all =
      r.AddNode(Op::kLoop, operands,
                {{Attr::kCarried, carries_spare ? 1 : attributes.Int(Attr::kCarried)},
                 {Attr::kBody, AsRegion(std::move(body).Build(outputs))},
                 {Attr::kResults, results}});
  return {all.begin() + (carries_spare ? 1 : 0), all.end()};
}

}  // namespace lockstep
