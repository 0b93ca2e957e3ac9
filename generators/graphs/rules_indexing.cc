#include <algorithm>
#include <bit>

#include "generators/graphs/form_rules.h"
#include "generators/random/shapes.h"

namespace lockstep {
namespace {

// The latest value that can index an axis of this length, such as the result of an argmax.
std::optional<ValueId> ComputedIndices(const NodeContext& context, int64_t length) {
  const Graph& graph = context.partial.graph();
  if (graph.nodes().empty()) return std::nullopt;
  const ValueId id = graph.nodes().back().results.back();
  const TensorType& type = graph.TypeOf(id);
  if ((type.dtype != DType::kI32 && type.dtype != DType::kI64) || type.quantization ||
      type.rank() + context.x.rank() - 1 > kMaxRank) {
    return std::nullopt;
  }
  const Interval<Scalar> valid = {static_cast<Scalar>(-length), static_cast<Scalar>(length - 1)};
  for (int64_t i = 0; i < type.element_count(); ++i) {
    if (!context.partial.BoundsOf(id).At(i).Within(valid)) return std::nullopt;
  }
  return id;
}

Proposal Gather(const NodeContext& context) {
  Random& random = context.random;
  const int64_t axis = RandomAxis(random, context.x.rank());
  const int64_t length = context.x.shape[axis];
  Proposal proposal = {context.op, {context.data}, {{Attr::kAxis, axis}}};
  if (std::optional<ValueId> id = ComputedIndices(context, length); id && !context.Departs()) {
    proposal.operands.emplace_back(*id);
    return proposal;
  }
  const int64_t rank =
      std::min<int64_t>(random.Pick({0, 1, 1, 1, 2}), kMaxRank + 1 - context.x.rank());
  const int bits = std::bit_width(static_cast<uint64_t>(length)) - 1;
  proposal.operands.emplace_back(context.Indices(RandomShape(random, rank, bits), {length}));
  return proposal;
}

// A gather, or a scatter with updates of the shape that the gather would give.
Proposal WithIndices(const NodeContext& context, Leaf indices, const Shape& gathered) {
  Proposal proposal = {context.op, {context.data}};
  if (IndexOperand(context.op) == 2) proposal.operands.push_back(context.OfShape(gathered));
  proposal.operands.emplace_back(std::move(indices));
  return proposal;
}

Proposal ByElement(const NodeContext& context) {
  const int64_t axis = RandomAxis(context.random, context.x.rank());
  const int64_t length = context.x.shape[axis];
  Shape shape = context.x.shape;
  for (int64_t& dim : shape) {
    if (context.Departs() && context.Departs()) dim = context.random.Between(1, dim);
  }
  shape[axis] = context.random.Between(1, context.Departs() ? length + 2 : (length + 1) / 2);
  Proposal proposal = WithIndices(context, context.Indices(shape, {length}), shape);
  proposal.attributes.Set(Attr::kAxis, axis);
  return proposal;
}

Proposal ByRow(const NodeContext& context) {
  const int64_t depth = context.random.Between(1, std::min<int64_t>(context.x.rank(), 3));
  const Ints lengths(context.x.shape.begin(), context.x.shape.begin() + depth);
  const int64_t rank =
      std::min<int64_t>(context.random.Pick({0, 1, 1, 1, 2}), kMaxRank + depth - context.x.rank());
  const int bits = std::bit_width(static_cast<uint64_t>(ElementCount(lengths)));
  Shape rows = RandomShape(context.random, rank, std::max(bits - 2, 0));
  Shape gathered = rows;
  gathered.append_range(std::span(context.x.shape).subspan(depth));
  rows.push_back(depth);
  return WithIndices(context, context.Indices(rows, lengths), gathered);
}

}  // namespace

std::span<const FormRule> IndexingRules() {
  static constexpr auto kRules = std::to_array<FormRule>({
      {.form = Form::kGather, .propose = Gather, .min_rank = 1, .needs_elements = true},
      {.form = Form::kGatherElements, .propose = ByElement, .min_rank = 1, .needs_elements = true},
      {.form = Form::kGatherNd, .propose = ByRow, .min_rank = 1, .needs_elements = true},
      {.form = Form::kScatterElements, .propose = ByElement, .min_rank = 1, .needs_elements = true},
      {.form = Form::kScatterNd, .propose = ByRow, .min_rank = 1, .needs_elements = true},
  });
  return kRules;
}

}  // namespace lockstep
