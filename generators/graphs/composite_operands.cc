#include "generators/graphs/composite_operands.h"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "generators/random/shapes.h"
#include "specs/ops/signature.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

constexpr int64_t kLargestFreeSize = 8;

// Models hide a key with any of these.
Tensor MaskOf(const NodeContext& context, const TensorType& type) {
  Random& random = context.random;
  Tensor mask = RandomTensor(random, type, {.mode = context.profile.mode});
  if (type.dtype == DType::kBool || !random.Chance(odds::kMaskHidesKeys)) return mask;
  const double hidden = random.Pick({-HUGE_VAL, -HUGE_VAL, -1e4, -FormatOf(type.dtype).max});
  const bool only_hides = random.Chance(0.5);
  std::vector<double> values = ReadScalars<double>(mask);
  for (double& value : values) {
    if (only_hides) value = 0;
    if (random.Chance(0.3)) value = hidden;
  }
  return MakeTensor(type, values);
}

// Mostly positive, and such as f16 holds, since some formats store them so. A few are 0, as for a
// block of zeros, or negative, as from a quantiser that gives the largest weight the lowest code.
Tensor ScalesOf(const NodeContext& context, const TensorType& type) {
  Random& random = context.random;
  const double share_of_odd = context.op != Op::kQuantizeBlocks && context.Departs() ? 0.3 : 0;
  const int exponent = static_cast<int>(random.Between(-7, 0));
  const bool powers = random.Chance(odds::kPowerOfTwoScale);
  std::vector<double> scales(type.element_count());
  for (double& scale : scales) {
    const double size = powers ? random.Pick({0.5, 1.0, 2.0, 4.0}) : 0.5 + 3 * random.Fraction();
    scale = RoundToFloat(std::ldexp(size, exponent), DType::kF16);
    if (random.Chance(share_of_odd)) scale *= random.Pick({0, -1, -1});
  }
  return MakeTensor(type, scales);
}

Tensor IndicesBelow(Random& random, const TensorType& type, int64_t limit) {
  std::vector<double> indices(type.element_count());
  for (double& index : indices) index = static_cast<double>(random.Below(limit));
  return MakeTensor(type, indices);
}

Operand DrawOperand(const Draft& draft, const OperandSpec& operand, const TensorType& type) {
  const NodeContext& context = draft.context;
  Random& random = draft.random;
  if (draft.constant_weights && !operand.axes.contains('B')) {
    return Leaf{context.NewLeaf(type.shape, draft.fan_in).tensor, true};
  }
  // clang-format off
  switch (operand.content) {
    case Content::kData: return context.OfShape(type.shape, draft.fan_in);
    case Content::kMask: return context.AsLeaf(MaskOf(context, type));
    case Content::kIndices:
      return context.AsLeaf(IndicesBelow(random, type, draft.sizes[operand.limit]));
    default: break;
  }
  // clang-format on
  Tensor tensor =
      operand.content == Content::kScales ? ScalesOf(context, type) : RandomTensor(random, type);
  return Leaf{std::move(tensor), draft.constant_codes || random.Chance(odds::kConstantBlocks)};
}

// All of them, if none is.
DTypeSet Supported(const NodeContext& context, DTypeSet dtypes) {
  const DTypeSet supported = dtypes & context.support.dtypes();
  return supported.empty() ? dtypes : supported;
}

}  // namespace

DType PickDType(const NodeContext& context, DTypeSet dtypes) {
  return RandomWeightDType(context.random, Supported(context, dtypes));
}

Draft NewDraft(const NodeContext& context) {
  Draft draft = {context};
  const double share = context.identity ? 0 : context.random.PickWeighted(odds::kShareOfFlags);
  for (const AttributeUse& use : SpecOf(context.op).attributes) {
    if (SpecOf(use.attr).kind == AttributeKind::kFlag) {
      draft.attributes.Set(use.attr, context.random.Chance(share));
    }
  }
  return draft;
}

Proposal WithOperands(Draft draft) {
  const NodeContext& context = draft.context;
  Random& random = draft.random;
  const Attributes attributes = CompleteAttributes(context.op, draft.attributes);
  const std::vector<OperandSpec> operands = OperandsOf(context.op, attributes);
  draft.sizes.Learn(operands.front(), draft.shape, attributes);
  for (const OperandSpec& operand : operands) {
    for (char letter : operand.axes) {
      if (std::isupper(letter) == 0 || draft.sizes.Has(letter)) continue;
      draft.sizes.Set(letter, DimensionUpTo(random, kLargestFreeSize));
    }
  }
  DeriveSizes(context.op, attributes, draft.sizes);

  Proposal proposal = {context.op, {context.data}, attributes};
  std::vector<TensorType> types = {context.x};
  for (const OperandSpec& operand : std::span(operands).subspan(1)) {
    Shape stretched(operand.axes.size());
    for (int64_t& size : stretched) size = random.Chance(odds::kStretchedAxis) ? 1 : 0;
    const DTypeSet dtypes = DTypesOf(context.op, attributes, operand, types);
    const DType dtype = operand.content == Content::kCodes
                            ? draft.constant_codes.value_or(PickDType(context, dtypes))
                            : random.Pick(Supported(context, dtypes).Members());
    types.push_back({dtype, draft.sizes.ShapeOf(operand, stretched)});
    proposal.operands.push_back(DrawOperand(draft, operand, types.back()));
  }
  return proposal;
}

}  // namespace lockstep
