#include "generators/blocks/blocks.h"

#include <algorithm>

#include "generators/blocks/draws.h"
#include "generators/random/shapes.h"
#include "reference/converters/common/formulas.h"

namespace lockstep {
namespace {

// Exporters differ in their opset and in how they state sizes, and have no taste for synonyms.
Spelling ExportersSpelling(Random& random) {
  using enum Respelling;
  auto spelling = random.Pick<Spelling>(
      {{}, {kOlderVersion}, {kOlderVersion}, {kOldestVersion}, {kOlderVersion, kOldestVersion}});
  for (Respelling each : {kNegativeAxes, kImpliedSizes, kFusedActivations, kOtherPadding}) {
    if (random.Chance(0.5)) spelling.Insert(each);
  }
  for (Respelling each : {kComputedShapes, kOpenShapes, kOtherLayout, kRuntimeOperators}) {
    if (random.Chance(0.25)) spelling.Insert(each);
  }
  return spelling;
}

Case Finished(const blocks::Draws& draws, const Symbol& result) {
  std::vector outputs = {result};
  outputs.append_range(draws.further_outputs);
  Case test_case = CaseOf(outputs);
  test_case.spelling = draws.spelling;
  return test_case;
}

std::vector<Symbol> OperandsFor(const Formula& formula, const blocks::Draws& draws) {
  Random& random = draws.random;
  if (formula.operands == Formula::Operands::kProductAndBias) {
    const Shape sizes = RandomShape(random, 3, 7);
    const auto bias = random.Pick<Shape>({{}, {sizes[2]}, {sizes[0], 1}, {sizes[0], sizes[2]}});
    return {draws.Input({sizes[0], sizes[1]}), draws.Input({sizes[1], sizes[2]}),
            draws.Input(bias)};
  }
  const int64_t rank = random.Between(1, 5);
  Shape shape = RandomShape(random, rank, random.Between(5, 9));
  // There is no greatest of no elements.
  std::ranges::replace(shape, 0, 1);
  if (formula.operands != Formula::Operands::kPair) return {draws.Input(shape)};
  return {draws.Input(shape), draws.Input(RandomBroadcastableShape(random, shape))};
}

}  // namespace

Case RandomBlock(Random& random, DType dtype, InputMode mode) {
  static const auto kBlocks = [] {
    std::vector<Weighted<blocks::Block>> all;
    for (auto table : {blocks::ActivationBlocks, blocks::ImageBlocks, blocks::NormBlocks,
                       blocks::TensorBlocks, blocks::TransformerBlocks}) {
      all.append_range(table());
    }
    return all;
  }();
  blocks::Draws draws = {random, dtype, mode, ExportersSpelling(random)};
  const Symbol result = random.PickWeighted(kBlocks)(draws);
  return Finished(draws, result);
}

Case RandomFormula(Random& random, DType dtype, InputMode mode) {
  const Formula formula = random.Pick(Formulas());
  blocks::Draws draws = {random, formula.dtypes.contains(dtype) ? dtype : DType::kF32, mode,
                         ExportersSpelling(random)};
  draws.spelling.Insert(Respelling::kSynonyms);
  if (draws.Sometimes()) draws.spelling.Insert(Respelling::kRareSynonyms);
  const std::vector<Symbol> operands = OperandsFor(formula, draws);
  FormulaParameters parameters = {{RandomAxis(random, operands[0].rank())},
                                  random.Pick({0.5, 1.0, 1.5, 3.0}),
                                  random.Pick({0.25, 1.0, 2.0})};
  if (formula.operands != Formula::Operands::kAlongOneAxis) {
    for (int64_t axis = parameters.axes[0] + 1; axis < operands[0].rank(); ++axis) {
      if (draws.Either()) parameters.axes.push_back(axis);
    }
  }
  return Finished(draws, formula.define(operands, parameters));
}

}  // namespace lockstep
