#include "runtime_under_test/kernels/kernel.h"

#include <algorithm>

#include "runtime_under_test/kernels/factories.h"

namespace lockstep::runtime {
namespace {

struct Recipe {
  Form form;
  KernelFactory* factory;
  // The dtypes that the kernel computes in a wider one.
  DTypeSet widened;
  // Whether each element of the result is written after the last read of that position.
  bool streams = false;
};

constexpr auto kRecipes = std::to_array<Recipe>({
    {Form::kUnary, ElementwiseKernel, kHalves, true},
    {Form::kBinary, ElementwiseKernel, kHalves, true},
    {Form::kTernary, ElementwiseKernel, kHalves, true},
    {Form::kPredicate, ElementwiseKernel, kHalves, true},
    {Form::kComparison, ElementwiseKernel, kHalves, true},
    {Form::kWhere, WhereKernel, {}, true},
    {Form::kCast, CastKernel, {}, true},
    {Form::kReinterpret, CopyKernel},
    {Form::kComplexPart, ComplexPartKernel},
    {Form::kComplex, ComplexKernel},
    {Form::kAccumulation, ReductionKernel, kHalves},
    {Form::kExtremum, ReductionKernel, kHalves},
    {Form::kArgExtremum, ArgExtremumKernel, kHalves},
    {Form::kTopK, TopKKernel, kHalves},
    {Form::kSoftmax, SoftmaxKernel, kHalves, true},
    {Form::kLayerNorm, LayerNormKernel, kHalves, true},
    {Form::kMatMul, MatMulKernel, kHalves},
    {Form::kConv, ConvKernel, kHalves},
    {Form::kPool, PoolKernel, kHalves},
    {Form::kReshape, CopyKernel},
    {Form::kTranspose, TransposeKernel, kPacked},
    {Form::kBroadcast, BroadcastKernel, kPacked},
    {Form::kSlice, SliceKernel, kPacked},
    {Form::kConcat, ConcatKernel, kPacked},
    {Form::kSplit, SplitKernel, kPacked},
    {Form::kPad, PadKernel, kPacked},
    {Form::kGather, GatherKernel, kPacked},
});

const Recipe& RecipeFor(const Operation& operation) {
  const auto* recipe = std::ranges::find(kRecipes, operation.form(), &Recipe::form);
  if (recipe == kRecipes.end()) Fail("the runtime has no kernel for {}", operation.op);
  return *recipe;
}

}  // namespace

Kernel SelectKernel(const Operation& operation, const InstructionSet& isa) {
  const auto empty = [](const TensorType& type) { return type.element_count() == 0; };
  if (std::ranges::all_of(operation.results, empty)) return {[](const Buffers&) {}};
  const Recipe& recipe = RecipeFor(operation);
  if (!recipe.widened.contains(operation.dtype())) return recipe.factory(operation, isa);
  return WidenedKernel(recipe.factory, recipe.widened, operation, isa);
}

bool MayOverwrite(const Operation& operation, size_t operand) {
  const TensorType& from = operation.operands[operand];
  const TensorType& to = operation.results.front();
  return RecipeFor(operation).streams && from.element_count() == to.element_count() &&
         BitsOf(from.dtype) == BitsOf(to.dtype);
}

}  // namespace lockstep::runtime
