#include "generators/shrink/refit.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <ranges>

#include "generators/shrink/resized.h"
#include "specs/ir/model.h"
#include "specs/ir/regions.h"
#include "specs/ops/composite.h"
#include "specs/ops/signature.h"

namespace lockstep {
namespace {

void Want(Fitting& node, size_t operand, const Shape& shape) {
  if (operand >= node.types.size() || !node.free[operand]) return;
  if (node.types[operand].shape.size() == shape.size()) node.types[operand].shape = shape;
}

// The first operand that cannot change, which the others must follow.
size_t Leader(const Fitting& node) {
  const auto fixed = std::ranges::find(node.free, false);
  return fixed == node.free.end() ? DataOperand(node.op) : fixed - node.free.begin();
}

// Makes `shape` broadcast with `leader`, leaving the last `skipped` axes alone.
Shape Aligned(Shape shape, const Shape& leader, size_t skipped = 0) {
  for (auto [dim, leading] :
       std::views::zip(shape | std::views::reverse, leader | std::views::reverse) |
           std::views::drop(skipped)) {
    if (dim != 1 && leading != 1) dim = leading;
  }
  return shape;
}

void Elementwise(Fitting& node) {
  Shape joint = node.types[Leader(node)].shape;
  for (size_t i = 0; i < node.types.size(); ++i) {
    Want(node, i, Aligned(node.types[i].shape, joint));
    joint = BroadcastShapes(joint, node.types[i].shape).value_or(joint);
  }
}

void TopK(Fitting& node) {
  const int64_t length = node.types[0].shape.at(node.attributes.Int(Attr::kAxis));
  node.attributes.Set(Attr::kK, std::min(node.attributes.Int(Attr::kK), length));
}

void LayerNorm(Fitting& node) {
  const Shape normalised(std::from_range,
                         node.types[0].shape | std::views::drop(node.attributes.Int(Attr::kAxis)));
  Want(node, 1, normalised);
  Want(node, 2, normalised);
}

void PerChannelNorm(Fitting& node) {
  const int64_t channels = node.types[0].shape.at(1);
  for (size_t i = 1; i < node.types.size(); ++i) Want(node, i, {channels});
  if (node.attributes.Find(Attr::kGroups))
    node.attributes.Set(Attr::kGroups, std::gcd(node.attributes.Int(Attr::kGroups), channels));
}

void PerAxisResult(Fitting& node) {
  if (const std::optional<Quantization>& old = node.attributes.ResultQuantization()) {
    node.attributes.Set(Attr::kQuantization, ResizedQuantization(*old, node.types[0].shape, false));
  }
}

void MatMul(Fitting& node) {
  const size_t leader = Leader(node) % 2;
  const Shape& leading = node.types[leader].shape;
  Shape other = Aligned(node.types[1 - leader].shape, leading, 2);
  other.at(other.size() - 2 + leader) = leading.at(leading.size() - 1 - leader);
  Want(node, 1 - leader, other);
  Want(node, 2, {node.types[1].shape.back()});
}

// Lengthens the input until the window fits.
void FitWindow(Fitting& node, const Ints& kernel) {
  const auto entry = [&](Attr attr, size_t i, int64_t neutral) {
    const bool listed =
        node.attributes.Find(attr) != nullptr && !node.attributes.List(attr).empty();
    return listed ? node.attributes.List(attr).at(i) : neutral;
  };
  Shape x = node.types[0].shape;
  for (size_t i = 0; i < kernel.size(); ++i) {
    const int64_t extent = (kernel[i] - 1) * entry(Attr::kDilations, i, 1) + 1;
    const int64_t padding = entry(Attr::kPads, i, 0) + entry(Attr::kPads, kernel.size() + i, 0);
    x.at(i + 2) = std::max(x.at(i + 2), extent - padding);
  }
  Want(node, 0, x);
}

void Conv(Fitting& node) {
  Shape x = node.types[0].shape;
  Shape weights = node.types[1].shape;
  int64_t groups = node.attributes.Int(Attr::kGroups);
  if (node.free[1]) {
    groups = std::gcd(groups, x.at(1));
    weights.at(0) = (weights.at(0) + groups - 1) / groups * groups;
    weights.at(1) = x[1] / groups;
  }
  x.at(1) = weights.at(1) * groups;
  node.attributes.Set(Attr::kGroups, groups);
  Want(node, 0, x);
  Want(node, 1, weights);
  Want(node, 2, {weights[0]});
  if (node.op == Op::kConv) FitWindow(node, Ints(weights.begin() + 2, weights.end()));
}

void Pool(Fitting& node) {
  const Ints& kernel = node.attributes.List(Attr::kKernel);
  Ints pads = node.attributes.List(Attr::kPads);
  for (size_t i = 0; i < pads.size(); ++i) {
    pads[i] = std::min(pads[i], kernel[i % kernel.size()] - 1);
  }
  node.attributes.Set(Attr::kPads, pads);
  FitWindow(node, kernel);
}

void Reshape(Fitting& node) {
  Shape shape = node.attributes.List(Attr::kShape);
  if (shape.empty()) return;
  int64_t left = node.types[0].element_count();
  for (int64_t& dim : shape) {
    dim = std::max<int64_t>(std::gcd(dim, left), 1);
    left /= dim;
  }
  *std::ranges::max_element(shape) *= left;
  node.attributes.Set(Attr::kShape, shape);
}

void Broadcast(Fitting& node) {
  node.attributes.Set(Attr::kShape,
                      Aligned(node.attributes.List(Attr::kShape), node.types[0].shape));
}

void Slice(Fitting& node) {
  Ints starts = node.attributes.List(Attr::kStarts);
  Ints sizes = node.attributes.List(Attr::kSizes);
  const Ints& steps = node.attributes.List(Attr::kSteps);
  for (size_t axis = 0; axis < starts.size(); ++axis) {
    const int64_t last = node.types[0].shape.at(axis) - 1;
    const int64_t step = steps.empty() ? 1 : steps[axis];
    sizes[axis] = last < 0 ? 0 : std::min(sizes[axis], last / std::abs(step) + 1);
    if (sizes[axis] == 0) continue;
    const int64_t span = (sizes[axis] - 1) * std::abs(step);
    starts[axis] = std::clamp(starts[axis], step < 0 ? span : 0, step < 0 ? last : last - span);
  }
  node.attributes.Set(Attr::kStarts, starts);
  node.attributes.Set(Attr::kSizes, sizes);
}

void Concat(Fitting& node) {
  const int64_t axis = node.attributes.Int(Attr::kAxis);
  Shape shape = node.types[Leader(node)].shape;
  for (size_t i = 0; i < node.types.size(); ++i) {
    shape.at(axis) = node.types[i].shape.at(axis);
    Want(node, i, shape);
  }
}

void Split(Fitting& node) {
  Ints sizes = node.attributes.List(Attr::kSizes);
  const int64_t length = node.types[0].shape.at(node.attributes.Int(Attr::kAxis));
  const int64_t total = std::max<int64_t>(std::reduce(sizes.begin(), sizes.end()), 1);
  for (int64_t& size : sizes) size = size * length / total;
  sizes.back() += length - std::reduce(sizes.begin(), sizes.end());
  node.attributes.Set(Attr::kSizes, sizes);
}

void Pad(Fitting& node) {
  const Shape& x = node.types[0].shape;
  Ints pads = node.attributes.List(Attr::kPads);
  if (x.empty()) return;
  for (size_t i = 0; i < pads.size(); ++i) pads[i] = std::min(pads[i], x[i % x.size()] - 1);
  node.attributes.Set(Attr::kPads, pads);
}

void FromSpace(Fitting& node) {
  Ints block = node.attributes.List(Attr::kBlock);
  for (size_t i = 0; i < block.size(); ++i)
    block[i] = std::gcd(block[i], node.types[0].shape.at(i + 2));
  node.attributes.Set(Attr::kBlock, block);
}

void ToSpace(Fitting& node) {
  Ints block = node.attributes.List(Attr::kBlock);
  int64_t left = node.types[0].shape.at(node.op == Op::kDepthToSpace ? 1 : 0);
  for (int64_t& side : block) {
    side = std::gcd(side, left);
    left /= side;
  }
  node.attributes.Set(Attr::kBlock, block);
}

void ByElement(Fitting& node) {
  const size_t position = node.types.size() - 1;
  Shape indices = node.types[position].shape;
  for (int64_t axis = 0; axis < std::ssize(indices); ++axis) {
    if (axis != node.attributes.Int(Attr::kAxis))
      indices[axis] = std::min(indices[axis], node.types[0].shape.at(axis));
  }
  Want(node, position, indices);
  Want(node, 1, indices);
}

void ScatterRows(Fitting& node) {
  const std::array gather = {node.types[0], node.types[2]};
  Want(node, 1, InferResults(Op::kGatherNd, gather, {})[0].shape);
}

// Each letter gets its size from the first operand that has it, among those that cannot change and
// then among the others.
void ByLetters(Fitting& node) {
  const std::vector<OperandSpec> operands = OperandsOf(node.op, node.attributes);
  if (operands.size() != node.types.size()) return;
  Sizes sizes;
  for (bool free : {false, true}) {
    for (size_t k = 0; k < operands.size(); ++k) {
      if (node.free[k] == free) sizes.Learn(operands[k], node.types[k].shape, node.attributes);
    }
  }
  DeriveSizes(node.op, node.attributes, sizes);
  for (size_t k = 0; k < operands.size(); ++k) {
    Want(node, k, sizes.ShapeOf(operands[k], node.types[k].shape));
  }
}

// Where the data's size has changed, so does the same size of each free operand, counted from the
// last axis.
void WithRegions(Fitting& node) {
  const TensorTypes parameters = ParameterTypes(node.op, node.types, node.attributes);
  const Graph& region = *RegionsOf(node.attributes).front();
  const TensorTypes taken = TypesOf(region, region.inputs());
  if (parameters == taken || parameters.size() != taken.size()) return;
  const size_t data = node.op == Op::kLoop ? 1 : 0;
  const int64_t scanned = node.op == Op::kScan ? node.attributes.Int(Attr::kScanned) : 1;
  for (size_t k = 1; k < node.types.size(); ++k) {
    Shape shape = node.types[k].shape;
    for (auto [size, before, after] :
         std::views::zip(shape | std::views::reverse, taken[data].shape | std::views::reverse,
                         parameters[data].shape | std::views::reverse)) {
      if (size == before) size = after;
    }
    Want(node, k, std::cmp_less(k, scanned) ? node.types[0].shape : shape);
  }
  node.attributes = WithRegionsFor(node.op, node.attributes, node.types);
}

void Selection(Fitting& node) {
  const Shape& x = node.types[0].shape;
  if (node.op == Op::kCompress) Want(node, 1, {x.at(node.attributes.Int(Attr::kAxis))});
  if (node.op == Op::kNonMaxSuppression) Want(node, 1, {x.at(0), x.at(2), 4});
}

bool IsValid(const Fitting& node) {
  // InferResults does not look at regions.
  if (kControlFlowOps.contains(node.op)) return false;
  try {
    InferResults(node.op, node.types, node.attributes);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

void Refit(Fitting& node) {
  static const std::map<Form, void (*)(Fitting&)> kRefits = {
      {Form::kBinary, Elementwise},
      {Form::kTernary, Elementwise},
      {Form::kComparison, Elementwise},
      {Form::kWhere, Elementwise},
      {Form::kComplex, Elementwise},
      {Form::kTopK, TopK},
      {Form::kLayerNorm, LayerNorm},
      {Form::kRmsNorm, LayerNorm},
      {Form::kGroupNorm, PerChannelNorm},
      {Form::kBatchNorm, PerChannelNorm},
      {Form::kReinterpret, PerAxisResult},
      {Form::kQuantize, PerAxisResult},
      {Form::kMatMul, MatMul},
      {Form::kConv, Conv},
      {Form::kConvTranspose, Conv},
      {Form::kPool, Pool},
      {Form::kReshape, Reshape},
      {Form::kBroadcast, Broadcast},
      {Form::kSlice, Slice},
      {Form::kConcat, Concat},
      {Form::kSplit, Split},
      {Form::kPad, Pad},
      {Form::kSpaceToDepth, FromSpace},
      {Form::kSpaceToBatch, FromSpace},
      {Form::kDepthToSpace, ToSpace},
      {Form::kBatchToSpace, ToSpace},
      {Form::kGatherElements, ByElement},
      {Form::kScatterElements, ByElement},
      {Form::kScatterNd, ScatterRows},
      {Form::kSelection, Selection},
      {Form::kControlFlow, WithRegions},
      {Form::kComposite, ByLetters},
  };
  const auto refit = kRefits.find(SpecOf(node.op).form);
  if (refit == kRefits.end() || IsValid(node)) return;
  try {
    refit->second(node);
  } catch (const std::out_of_range&) {
    Fail("{} lacks an axis that it needs", node.op);
  }
}

}  // namespace lockstep
