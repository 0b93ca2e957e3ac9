// Operators that pick or place elements by index.
#include "runtime_under_test/converters/common/arithmetic.h"
#include "runtime_under_test/converters/common/term.h"
#include "runtime_under_test/converters/onnx/call.h"

namespace lockstep::runtime::onnx_reader {
namespace {

Values GatherAlongAxis(Call& call) {
  return {call.to.Add(call.op, call.Inputs(), {{Attr::kAxis, call.Axis(0)}})};
}

// With batch axes, each row of indices is preceded by its own place on them.
Values GatherNd(Call& call) {
  Importer& to = call.to;
  const int64_t batch_axes = call.Int("batch_dims", 0);
  if (batch_axes == 0) return Directly(call);
  Shape column = to.ShapeOf(call[1]);
  const Shape shape = call.shape();
  const int64_t last = std::ssize(column) - 1;
  if (batch_axes < 0 || batch_axes > std::min(last, call.rank()) ||
      !std::equal(shape.begin(), shape.begin() + batch_axes, column.begin())) {
    Fail("{} and indices {} do not share {} batch axes", shape, column, batch_axes);
  }
  column.back() = 1;
  Values columns;
  for (int64_t axis = 0; axis < batch_axes; ++axis) {
    const ValueId places = Unsqueeze(to, Iota(to, shape[axis]), AllAxes(last - axis + 1, 1));
    columns.push_back(BroadcastTo(to, places, column));
  }
  columns.push_back(call[1]);
  return {to.Add(Op::kGatherNd, {call[0], to.Add(Op::kConcat, columns, {{Attr::kAxis, last}})})};
}

Values Scatter(Call& call) {
  auto reduction = call.Choose<Reduction>("reduction", {"none", "add", "mul", "max", "min"});
  // Ours takes only numbers. A sum of bools is their greatest, which cannot wrap.
  const bool flags = call.dtype() == DType::kBool;
  if (flags && reduction == Reduction::kAdd) reduction = Reduction::kMax;
  const auto data = [&](size_t i) { return flags ? Cast(call.to, call[i], DType::kU8) : call[i]; };
  Attributes attributes = {{Attr::kReduction, reduction}};
  if (call.op == Op::kScatterElements) attributes.Set(Attr::kAxis, call.Axis(0));
  return {
      Cast(call.to, call.to.Add(call.op, {data(0), data(2), call[1]}, attributes), call.dtype())};
}

Values MarkPlaces(Call& call) {
  Importer& to = call.to;
  const int64_t depth = to.KnownInt(Cast(to, call[1], DType::kI64, Overflow::kSaturate));
  Term indices = Term(to, call[0]).As(DType::kI64);
  if (call.opset >= 11)
    indices = Select(indices < 0, indices + static_cast<double>(depth), indices);
  const Values off_and_on = SplitEvenly(to, call[2], 0, 2);
  return {OneHot(to, indices.id, depth, call.Int("axis", -1), off_and_on[1], off_and_on[0])};
}

// For each element of the last two axes, how far it lies above the main diagonal.
Term Diagonals(Call& call) {
  Importer& to = call.to;
  const auto places = [&](int64_t axis) {
    return Iota(to, call.shape()[PositiveAxis(axis, call.rank())]);
  };
  return Term(to, places(-1)) - Term(to, Unsqueeze(to, places(-2), {1}));
}

Values Trilu(Call& call) {
  const Term diagonals = Diagonals(call);
  const Term k = call.Has(1) ? Term(call.to, Reshape(call.to, call[1], {})) : diagonals.Number(0);
  const Term x(call.to, call[0]);
  return {Select(call.Flag("upper", true) ? diagonals < k : k < diagonals, x.Number(0), x).id};
}

Values EyeLike(Call& call) {
  const DType dtype = call.Find<int64_t>("dtype").transform(ElementType).value_or(call.dtype());
  return {Apply(Op::kEqual, Diagonals(call), static_cast<double>(call.Int("k", 0))).As(dtype).id};
}

}  // namespace

std::span<const Operator> IndexingOperators() {
  using enum Op;
  static constexpr auto kTable = std::to_array<Operator>({
      {"Gather", 1, 2, 2, kAllDTypes, GatherAlongAxis, kGather},
      {"GatherElements", 11, 2, 2, kAllDTypes, GatherAlongAxis, kGatherElements},
      {"GatherND", 11, 2, 2, kAllDTypes, GatherNd, kGatherNd},
      {"Scatter", 9, 3, 3, kNumeric | kBools, Scatter, kScatterElements},
      {"ScatterElements", 11, 3, 3, kNumeric | kBools, Scatter, kScatterElements},
      {"ScatterND", 11, 3, 3, kNumeric | kBools, Scatter, kScatterNd},
      {"OneHot", 9, 3, 3, kNumeric, MarkPlaces},
      {"Trilu", 14, 1, 2, kUnpacked, Trilu},
      {"EyeLike", 9, 1, 1, kNumeric | kBools, EyeLike},
  });
  return kTable;
}

}  // namespace lockstep::runtime::onnx_reader
