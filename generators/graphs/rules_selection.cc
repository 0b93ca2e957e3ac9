// The operators that select by value. Random numbers seldom hold zeros or equal values, and often
// tie as scores, so new data is edited to suit.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "generators/graphs/form_rules.h"
#include "generators/random/shapes.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

Proposal WithEditedData(const NodeContext& context, auto edit) {
  Proposal proposal = {context.op, {context.data}, {{Attr::kResults, TensorTypes()}}};
  if (auto* leaf = std::get_if<Leaf>(proposal.operands.data())) {
    std::vector<Scalar> values = ReadScalars(leaf->tensor);
    edit(values);
    leaf->tensor = MakeTensor(context.x, values);
  }
  return proposal;
}

Proposal NonZero(const NodeContext& context) {
  const double share = context.random.PickWeighted(odds::kShareLeftOut);
  return WithEditedData(context, [&](std::vector<Scalar>& values) {
    for (Scalar& value : values) value = context.random.Chance(share) ? 0 : value;
  });
}

Proposal Compress(const NodeContext& context) {
  const int64_t axis = RandomAxis(context.random, context.x.rank());
  const double share = context.random.PickWeighted(odds::kShareLeftOut);
  std::vector<double> mask(context.x.shape[axis]);
  for (double& flag : mask) flag = context.random.Chance(share) ? 0 : 1;
  return {context.op,
          {context.data, context.AsLeaf(MakeTensor({DType::kBool, {std::ssize(mask)}}, mask))},
          {{Attr::kAxis, axis}, {Attr::kResults, TensorTypes()}}};
}

Proposal Unique(const NodeContext& context) {
  const double share = context.random.PickWeighted(odds::kShareLeftOut);
  return WithEditedData(context, [&](std::vector<Scalar>& values) {
    std::ranges::replace_if(values, [](Scalar value) { return std::isnan(value); }, 0);
    for (Scalar& value : values)
      value = context.random.Chance(share) ? context.random.Pick(values) : value;
  });
}

Proposal NonMaxSuppression(const NodeContext& context) {
  Random& random = context.random;
  Proposal proposal = WithEditedData(context, [&](std::vector<Scalar>& scores) {
    std::ranges::iota(scores, 1);
    random.Shuffle(scores);
    for (Scalar& score : scores) score /= static_cast<Scalar>(scores.size()) + 0.3L;
  });
  const bool centred = context.Departs();
  const bool flips = !centred && context.Departs();
  const Shape& shape = context.x.shape;
  std::vector<double> numbers;
  for (int64_t i = 0; i < shape[0] * shape[2]; ++i) {
    std::array<double, 4> box = {};
    for (size_t axis = 0; axis < 2; ++axis) {
      box[axis] = 4 * random.Fraction();
      box[axis + 2] = 0.5 + 3 * random.Fraction() + (centred ? 0 : box[axis]);
      if (flips && random.Chance(0.5)) std::swap(box[axis], box[axis + 2]);
    }
    numbers.append_range(box);
  }
  proposal.operands.emplace_back(
      context.AsLeaf(MakeTensor({DType::kF32, {shape[0], shape[2], 4}}, numbers)));
  proposal.attributes.Set(Attr::kCentred, centred);
  proposal.attributes.Set(Attr::kK, random.Between(1, shape[2] + 1));
  proposal.attributes.Set(Attr::kOverlap, random.Pick({0.125, 0.25, 0.5}));
  return proposal;
}

}  // namespace

OpRules SelectionRules() {
  static constexpr auto kRules = std::to_array<std::pair<Op, FormRule>>({
      {Op::kNonZero, {Form::kSelection, NonZero, 1}},
      {Op::kCompress, {Form::kSelection, Compress, 1}},
      {Op::kUnique, {Form::kSelection, Unique, 1, 1}},
      {Op::kNonMaxSuppression, {Form::kSelection, NonMaxSuppression, 3, 3, true, 140}},
  });
  return kRules;
}

}  // namespace lockstep
