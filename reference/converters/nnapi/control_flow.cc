// IF and WHILE, whose regions are models of their own.
#include "reference/converters/common/control_flow.h"

#include <algorithm>
#include <ranges>

#include "reference/converters/nnapi/operators.h"
#include "reference/converters/nnapi/writer.h"
#include "specs/ir/regions.h"

namespace lockstep::nnapi::client {
namespace {

// Sizes that are written as numbers differ between some of the first three trips.
constexpr int kTripsCompared = 3;

OperandSpec Reference(ModelSpec model) {
  return {.type = OperandCode::kModel,
          .referenced = std::make_shared<const ModelSpec>(std::move(model))};
}

// Android wants a condition's shape stated.
ModelSpec AsCondition(ModelSpec model) {
  model.operands[model.outputs.front()].dimensions = {1};
  return model;
}

UnsupportedReason CheckRegions(std::span<const Graph* const> regions) {
  const auto is_legal = [](const Graph* each) { return CanLegalize(*each, NnapiDialect()); };
  return Unless(std::ranges::all_of(regions, is_legal), "it lacks a node of a region");
}

UnsupportedReason CheckIf(const NodeView& v) { return CheckRegions(RegionsOf(v.attributes)); }

bool ChangesShapes(const NodeView& v) {
  return std::ranges::contains(RegionFeatures(v.attributes), kChangingShapes);
}

Tensors WriteIf(const Emitter& e) {
  Arguments arguments = {e.operands.back()};
  for (Attr branch : {Attr::kThen, Attr::kElse}) {
    arguments.emplace_back(
        Reference(WriteRegion(e.attributes.GraphOf(branch), e.options.spelling)));
  }
  arguments.append_range(e.operands | std::views::take(e.operand_count() - 1));
  const Tensors results = e.EmitMany(OperationCode::kIf, arguments, e.ResultTypes());
  e.details.back().has_open_results = ChangesShapes(e);
  return results;
}

// WHILE takes its values in three groups: those that it gives back, those that only the body
// changes, and those that stay the same.
class GroupedLoop {
 public:
  explicit GroupedLoop(const NodeView& v) : loop(v), carried(v.attributes.Int(Attr::kCarried)) {
    const size_t go_on = v.operand_count();
    const auto range = [](size_t from, size_t to) { return std::views::iota(from, to); };
    order.append_range(range(1, 1 + carried));
    order.append_range(range(go_on + 1, loop.results.size()));
    given_back = order.size();
    order.append_range(std::array{size_t{0}, go_on});
    order.append_range(range(1 + carried, go_on));
  }

  template <class T>
  std::vector<T> InOrder(std::span<const T> values, size_t count = SIZE_MAX) const {
    return {std::from_range, order | std::views::take(std::min(count, order.size())) |
                                 std::views::transform([&](size_t k) { return values[k]; })};
  }

  // The condition and the body.
  std::array<ModelSpec, 2> Write(Spelling spelling) const {
    const Graph body = loop.body.WithOutputs(InOrder(loop.body.outputs(), given_back + 2));
    std::array models = {AsCondition(WriteRegion(loop.condition, spelling)),
                         WriteRegion(body, spelling)};
    for (ModelSpec& model : models) model.inputs = InOrder<uint32_t>(model.inputs);
    return models;
  }

  WhileLoop loop;
  size_t carried;
  size_t given_back;
  // Positions among the values of `loop`.
  std::vector<size_t> order;
};

bool HasOpenValues(const NodeView& v) {
  return ChangesCarriedShape(v.attributes) || CountStacked(v.attributes) > 0;
}

UnsupportedReason CheckLoop(const NodeView& v) {
  const WhileLoop loop(v);
  if (UnsupportedReason reason = CheckRegions(std::array{&loop.condition, &loop.body}))
    return reason;
  for (const Tensor& row : loop.first_rows) {
    if (row.type().rank() > 4 || !kMovable.plain.contains(row.dtype())) {
      return "stacked results need a rank of at most 4, and no i32 or booleans";
    }
  }
  if (!HasOpenValues(v)) return std::nullopt;
  const auto written_at = [&](int trip) {
    NodeView at = v;
    at.options.trip = trip;
    return GroupedLoop(at).Write({Respelling::kOpenShapes});
  };
  try {
    const std::array first = written_at(0);
    return Unless(
        std::ranges::all_of(
            std::views::iota(1, kTripsCompared),
            [&](int trip) { return std::ranges::equal(written_at(trip), first, AreAlike); }),
        "its body would need other operations in later trips");
  } catch (const ExportError& error) {
    return error.what();
  }
}

// By masks, since the number of rows depends on the inputs' values.
TensorIndex WithoutFirstRow(const Emitter& e, TensorIndex stack, const TensorType& type) {
  Ints begin(type.rank());
  begin.front() = 1;
  return e.Emit(OperationCode::kStridedSlice,
                {stack, List(begin), List(Ints(type.rank())), List(Ints(type.rank(), 1)), Int(0),
                 Int((1 << type.rank()) - 1), Int(0)},
                type);
}

Tensors WriteLoop(const Emitter& e) {
  const GroupedLoop grouped(e);
  const WhileLoop& loop = grouped.loop;
  Tensors values = {e.Constant(loop.first_trip)};
  values.append_range(e.operands);
  for (const Tensor& row : loop.first_rows) values.push_back(e.Constant(row));

  const bool is_open = HasOpenValues(e);
  Arguments arguments;
  for (ModelSpec& model :
       grouped.Write(is_open ? Spelling{Respelling::kOpenShapes} : e.options.spelling)) {
    arguments.emplace_back(Reference(std::move(model)));
  }
  arguments.append_range(grouped.InOrder<TensorIndex>(values));
  Tensors results = e.EmitMany(OperationCode::kWhile, arguments,
                               grouped.InOrder<TensorType>(loop.results, grouped.given_back));
  e.details.back().has_open_results = is_open;
  for (size_t k = grouped.carried; k < results.size(); ++k) {
    results[k] = WithoutFirstRow(e, results[k], e.graph.TypeOf(e.node.results[k]));
  }
  return results;
}

}  // namespace

std::span<const Row> ControlFlowLowerings() {
  constexpr Signature kAnyData = {{kMovableOrWords.plain | kBools, kBytes}, 0, kMaxRank};
  static constexpr auto kLowerings = std::to_array<Row>({
      {{Op::kIf}, kAnyData, WriteIf, CheckIf},
      {{Op::kLoop}, kAnyData, WriteLoop, CheckLoop},
  });
  return kLowerings;
}

}  // namespace lockstep::nnapi::client
