#include <algorithm>
#include <bit>

#include "generators/form_rules.h"
#include "generators/shapes.h"

namespace lockstep {
namespace {

// The latest value that can index an axis of this length, such as the result of an argmax.
std::optional<ValueId> ComputedIndices(const Site& site, int64_t length) {
  const Graph& graph = site.draft.graph();
  if (graph.nodes().empty()) return std::nullopt;
  const ValueId id = graph.nodes().back().results.back();
  const TensorType& type = graph.TypeOf(id);
  if ((type.dtype != DType::kI32 && type.dtype != DType::kI64) || type.quantization ||
      type.rank() + site.x.rank() - 1 > kMaxRank) {
    return std::nullopt;
  }
  const Interval<Scalar> valid = {static_cast<Scalar>(-length), static_cast<Scalar>(length - 1)};
  for (int64_t i = 0; i < type.element_count(); ++i) {
    if (!site.draft.BoundsOf(id).At(i).Within(valid)) return std::nullopt;
  }
  return id;
}

Proposal Gather(const Site& site) {
  Random& random = site.random;
  const int64_t axis = RandomAxis(random, site.x.rank());
  const int64_t length = site.x.shape[axis];
  Proposal proposal = {site.op, {site.anchor}, {{Attr::kAxis, axis}}};
  if (std::optional<ValueId> id = ComputedIndices(site, length); id && !site.Departs()) {
    proposal.operands.emplace_back(*id);
    return proposal;
  }
  const int64_t rank =
      std::min<int64_t>(random.Pick({0, 1, 1, 1, 2}), kMaxRank + 1 - site.x.rank());
  const int bits = std::bit_width(static_cast<uint64_t>(length)) - 1;
  proposal.operands.emplace_back(site.Indices(RandomShape(random, rank, bits), {length}));
  return proposal;
}

// A gather, or a scatter with updates of the shape that the gather would give.
Proposal WithIndices(const Site& site, Leaf indices, const Shape& gathered) {
  Proposal proposal = {site.op, {site.anchor}};
  if (IndexOperand(site.op) == 2) proposal.operands.push_back(site.OfShape(gathered));
  proposal.operands.emplace_back(std::move(indices));
  return proposal;
}

Proposal ByElement(const Site& site) {
  const int64_t axis = RandomAxis(site.random, site.x.rank());
  const int64_t length = site.x.shape[axis];
  Shape shape = site.x.shape;
  for (int64_t& dim : shape) {
    if (site.Departs() && site.Departs()) dim = site.random.Between(1, dim);
  }
  shape[axis] = site.random.Between(1, site.Departs() ? length + 2 : (length + 1) / 2);
  Proposal proposal = WithIndices(site, site.Indices(shape, {length}), shape);
  proposal.attributes.Set(Attr::kAxis, axis);
  return proposal;
}

Proposal ByRow(const Site& site) {
  const int64_t depth = site.random.Between(1, std::min<int64_t>(site.x.rank(), 3));
  const Ints lengths(site.x.shape.begin(), site.x.shape.begin() + depth);
  const int64_t rank =
      std::min<int64_t>(site.random.Pick({0, 1, 1, 1, 2}), kMaxRank + depth - site.x.rank());
  const int bits = std::bit_width(static_cast<uint64_t>(ElementCount(lengths)));
  Shape rows = RandomShape(site.random, rank, std::max(bits - 2, 0));
  Shape gathered = rows;
  gathered.append_range(std::span(site.x.shape).subspan(depth));
  rows.push_back(depth);
  return WithIndices(site, site.Indices(rows, lengths), gathered);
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
