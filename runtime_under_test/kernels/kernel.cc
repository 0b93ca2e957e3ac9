#include "runtime_under_test/kernels/kernel.h"

#include <algorithm>

#include "runtime_under_test/kernels/factories.h"

namespace lockstep::runtime {
namespace {

struct Recipe {
  OpSet ops;
  KernelFactory* factory;
  // The dtypes that the kernel computes in a wider one.
  DTypeSet widened;
  // Whether each element of the result is written after the last read of that position.
  bool streams = false;
};

OpSet OpsOf(std::initializer_list<Form> forms) {
  OpSet ops;
  for (const OpSpec& spec : OpTable()) {
    if (std::ranges::contains(forms, spec.form)) ops = ops | OpSet{spec.op};
  }
  return ops;
}

// In both lists, the first recipe for an operator holds.
std::vector<Recipe> PlainRecipes() {
  using enum Op;
  // clang-format off
  return {
    {{kTruncDiv, kFloorDiv, kFmod, kRemainder, kShiftLeft, kShiftRight},
     ElementwiseKernel, kHalves | kActivations, true},
    {OpsOf({Form::kUnary, Form::kBinary, Form::kTernary, Form::kPredicate, Form::kComparison}),
     ElementwiseKernel, kHalves, true},
    {{kWhere}, WhereKernel, {}, true},
    {{kCast}, CastKernel, {}, true},
    {{kQuantize}, QuantizeKernel, kPacked, true},
    {{kDequantize}, DequantizeKernel, kPacked, true},
    {{kRequantize}, RequantizeKernel, {}, true},
    {{kReal, kImag}, ComplexPartKernel},
    {{kComplex}, ComplexKernel},

    {{kReduceSum, kReduceProd, kReduceMax, kReduceMin}, FoldKernel, kHalves},
    {{kReduceMean}, MeanKernel, kHalves},
    {{kCumSum}, CumSumKernel, kHalves},
    {{kArgMax, kArgMin}, ArgExtremumKernel, kHalves},
    {{kTopK}, TopKKernel, kHalves},
    {{kSoftmax, kLogSoftmax}, SoftmaxKernel, kHalves, true},
    {{kLayerNorm, kRmsNorm}, LayerNormKernel, kHalves, true},
    {{kGroupNorm, kInstanceNorm}, GroupNormKernel, kHalves},
    {{kBatchNorm}, BatchNormKernel, kHalves},
    {{kL2Norm}, L2NormKernel, kHalves},
    {{kLocalResponseNorm}, LocalResponseNormKernel, kHalves},

    {{kMatMul, kConv, kConvTranspose}, ProductKernel, kHalves},
    {{kBlockMatMul}, PackBlocksKernel},
    {{kMaxPool}, WindowFoldKernel, kHalves},
    {{kAvgPool}, AvgPoolKernel, kHalves},
    {{kResizeLinear}, ResizeKernel, kHalves},
    {{kResizeNearest}, ResizeKernel, kPacked},

    {{kReshape, kReinterpret}, CopyKernel},
    {{kTranspose}, TransposeKernel, kPacked},
    {{kBroadcast}, BroadcastKernel, kPacked},
    {{kSlice}, SliceKernel, kPacked},
    {{kConcat}, ConcatKernel, kPacked},
    {{kSplit}, SplitKernel, kPacked},
    {{kPad}, PadKernel, kPacked},
    {{kSpaceToDepth, kDepthToSpace, kSpaceToBatch, kBatchToSpace}, BlockMoveKernel, kPacked},
    {{kGather, kGatherElements, kGatherNd}, GatherKernel, kPacked},
    {{kScatterElements, kScatterNd}, ScatterKernel, kHalves},
  };
  // clang-format on
}

std::vector<Recipe> RescalingRecipes() {
  using enum Op;
  return {
      {OpsOf({Form::kUnary}), LookupKernel, {}, true},
      {{kAdd, kSub, kMul}, FixedPointKernel, {}, true},
      {{kMatMul, kConv, kConvTranspose}, ProductKernel, kPacked},
      {{kReduceSum, kReduceMean, kAvgPool}, QuantizedSumKernel},
      {{kSoftmax}, QuantizedSoftmaxKernel},
  };
}

const Recipe& RecipeFor(const Operation& operation) {
  static const std::vector<Recipe> kPlain = PlainRecipes();
  static const std::vector<Recipe> kRescaling = RescalingRecipes();
  for (const Recipe& recipe : operation.rescales() ? kRescaling : kPlain) {
    if (recipe.ops.contains(operation.op)) return recipe;
  }
  Fail("the runtime has no kernel for {}", operation.op);
}

std::string NameOfOne(const Operation& operation) {
  if (operation.op == Op::kBlockMatMul) return "pack_blocks";
  std::string name = StrFormat("{}{}{}", operation.zero_points ? "integer_" : "",
                               operation.block_size > 0 ? "block_" : "", operation.op);
  for (const FusedOp& fused : operation.epilogue) name += StrFormat("+{}", fused.op);
  return name;
}

}  // namespace

Shape Operation::PlanarShape() const {
  Shape shape = operands[0].shape;
  if (channels_last) std::rotate(shape.begin() + 1, shape.end() - 1, shape.end());
  return shape;
}

bool Operation::is_elementwise() const {
  using enum Form;
  constexpr std::array kForms = {kUnary, kBinary, kTernary,     kPredicate, kComparison,
                                 kWhere, kCast,   kReinterpret, kQuantize,  kDequantize};
  return std::ranges::contains(kForms, form());
}

std::string Operation::Name() const {
  if (!members) return NameOfOne(*this);
  std::string list;
  for (const Member& member : *members) list += "," + NameOfOne(member.operation);
  return StrFormat("rows({})", list.substr(1));
}

ZeroPoints ZeroPointsOf(const Operation& product) {
  if (product.zero_points) return *product.zero_points;
  return {product.operands[0].quantization->zero_points[0],
          product.weights().quantization->zero_points};
}

Kernel SelectKernel(const Operation& operation, const InstructionSet& isa) {
  const auto empty = [](const TensorType& type) { return type.element_count() == 0; };
  if (std::ranges::all_of(operation.results, empty)) return {[](const Buffers&) {}};
  const Recipe& recipe = RecipeFor(operation);
  const auto narrow = [&](const TensorType& type) { return recipe.widened.contains(type.dtype); };
  if (std::ranges::any_of(operation.operands, narrow) || narrow(operation.results[0])) {
    return WidenedKernel(recipe.factory, recipe.widened, operation, isa);
  }
  return recipe.factory(operation, isa);
}

bool MayOverwrite(const Operation& operation, size_t operand) {
  const TensorType& from = operation.operands[operand];
  const TensorType& to = operation.results.front();
  return RecipeFor(operation).streams && from.element_count() == to.element_count() &&
         BitsOf(from.dtype) == BitsOf(to.dtype);
}

}  // namespace lockstep::runtime
