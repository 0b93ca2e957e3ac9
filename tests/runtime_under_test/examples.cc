#include "tests/runtime_under_test/examples.h"

namespace lockstep::runtime {
namespace {

std::vector<Example> AlongAxes(const Attributes& others = {}) {
  std::vector<Example> examples;
  for (int64_t axis = 0; axis < 3; ++axis) {
    examples.push_back({{{3, 19, 5}}, others});
    examples.back().attributes.Set(Attr::kAxis, axis);
  }
  return examples;
}

std::vector<Example> Reductions(bool with_no_terms) {
  std::vector<Example> examples = {{{{}}, {{Attr::kAxes, Ints{}}}},
                                   {{{0, 3}}, {{Attr::kAxes, Ints{1}}}}};
  for (const Ints& axes : {Ints{}, {0}, {4}, {1, 2}, {0, 2, 4}, {0, 1, 3}, {0, 1, 2, 3, 4}}) {
    examples.push_back({{{2, 3, 6, 1, 5}}, {{Attr::kAxes, axes}}});
  }
  if (with_no_terms) examples.push_back({{{2, 0, 3}}, {{Attr::kAxes, Ints{1, 2}}}});
  return examples;
}

std::vector<Example> Pools(Op op) {
  const Attribute special = op == Op::kMaxPool ? Attribute{Attr::kDilations, Ints{2, 3}}
                                               : Attribute{Attr::kCountPadding, true};
  return {
      {{{2, 3, 70}},
       {{Attr::kKernel, Ints{3}}, {Attr::kStrides, Ints{2}}, {Attr::kPads, Ints{2, 1}}}},
      {{{1, 2, 2}}, {{Attr::kKernel, Ints{5}}, {Attr::kPads, Ints{4, 3}}}},
      {{{1, 2, 7, 7}}, {{Attr::kKernel, Ints{7, 7}}}},
      {{{1, 2, 9, 1}}, {{Attr::kKernel, Ints{2, 1}}, {Attr::kStrides, Ints{3, 1}}}},
      {{{1, 2, 6, 21}}, {{Attr::kKernel, Ints{2, 3}}, {Attr::kPads, Ints{1, 2, 1, 0}}, special}},
      {{{1, 2, 8, 22}},
       {{Attr::kKernel, Ints{3, 3}},
        {Attr::kStrides, Ints{2, 3}},
        {Attr::kPads, Ints{1, 0, 1, 1}},
        {Attr::kCeilMode, true},
        special}},
      {{{2, 1, 4, 5, 6}},
       {{Attr::kKernel, Ints{3, 2, 2}},
        {Attr::kStrides, Ints{1, 2, 3}},
        {Attr::kPads, Ints{2, 1, 0, 2, 0, 1}}}},
  };
}

std::vector<Example> CumSums() {
  std::vector<Example> examples = {{{{2, 1}}, {{Attr::kAxis, 1}, {Attr::kExclusive, true}}}};
  for (bool exclusive : {false, true}) {
    for (bool reverse : {false, true}) {
      examples.append_range(AlongAxes({{Attr::kExclusive, exclusive}, {Attr::kReverse, reverse}}));
    }
  }
  return examples;
}

std::vector<Example> Resizes(Op op) {
  std::vector<Example> examples = {{{{2, 3}}, {{Attr::kShape, Ints{2, 3}}}},
                                   {{{}}, {{Attr::kShape, Ints{}}}}};
  const size_t roundings = op == Op::kResizeNearest ? SpecOf(Attr::kRounding).choices.size() : 1;
  for (size_t i = 0; i < SpecOf(Attr::kCoordinates).choices.size() * roundings; ++i) {
    for (Example example :
         {Example{{{3, 6, 4, 3}}, {{Attr::kShape, Ints{1, 4, 8, 19}}}},
          Example{{{4, 5}}, {{Attr::kShape, Ints{4, 7}}, {Attr::kScales, Ints{6, 3, 5, 2}}}}}) {
      example.attributes.Set(Attr::kCoordinates, Choice(i / roundings));
      if (roundings > 1) example.attributes.Set(Attr::kRounding, Choice(i % roundings));
      examples.push_back(std::move(example));
    }
  }
  return examples;
}

std::vector<Example> BlockMoves(Op op) {
  std::vector<Example> examples = {{{{12, 12, 6, 4}}, {{Attr::kBlock, Ints{3, 2}}}},
                                   {{{4, 4, 2, 3, 4}}, {{Attr::kBlock, Ints{2, 1, 2}}}}};
  if (op == Op::kSpaceToDepth || op == Op::kDepthToSpace) {
    examples.push_back(examples.front());
    examples.back().attributes.Set(Attr::kBlocksFirst, true);
  }
  return examples;
}

std::vector<Example> Scatters(Example example) {
  std::vector<Example> examples;
  for (size_t i = 0; i < SpecOf(Attr::kReduction).choices.size(); ++i) {
    example.attributes.Set(Attr::kReduction, Choice(i));
    examples.push_back(example);
  }
  return examples;
}

}  // namespace

std::optional<std::vector<Example>> ExamplesOf(const OpSpec& spec) {
  using Examples = std::vector<Example>;
  const Attribute axis_1 = {Attr::kAxis, 1};
  // clang-format off
  switch (spec.form) {
    case Form::kUnary: case Form::kBinary: case Form::kTernary: case Form::kPredicate:
    case Form::kComparison: case Form::kWhere: case Form::kCast: case Form::kComplexPart:
    case Form::kComplex: case Form::kQuantize: case Form::kDequantize: case Form::kComposite:
    case Form::kSelection: case Form::kControlFlow:
      return std::nullopt;
    case Form::kAccumulation: return Reductions(true);
    case Form::kExtremum: return Reductions(false);
    case Form::kArgExtremum: return AlongAxes();
    case Form::kAlongAxis: return spec.op == Op::kCumSum ? CumSums() : AlongAxes();
    case Form::kTopK: {
      Examples examples = AlongAxes({{Attr::kK, 3}});
      examples.append_range(AlongAxes({{Attr::kK, 2}, {Attr::kSmallest, true}}));
      return examples;
    }
    case Form::kLayerNorm: return Examples{
        {{{3, 2, 19}}, {axis_1}}, {{{3, 7}, {7}}, {axis_1}}, {{{3, 33}, {33}, {33}}, {axis_1}}};
    case Form::kRmsNorm: return Examples{{{{3, 2, 19}}, {axis_1}}, {{{3, 7}, {7}}, {axis_1}}};
    case Form::kGroupNorm: {
      const Attributes groups = spec.op == Op::kGroupNorm ? Attributes{{Attr::kGroups, 2}} : Attributes{};
      return Examples{{{{2, 4, 19}}, groups}, {{{2, 6}, {6}}, groups}, {{{2, 4, 3, 7}, {4}, {4}}, groups}};
    }
    case Form::kBatchNorm: return Examples{
        {{{2, 5, 19}, {5}, {5}, {5}, {5}}}, {{{3, 19}, {19}, {19}, {19}, {19}}}};
    case Form::kLocalResponseNorm: return Examples{
        {{{2, 7, 19}}, {{Attr::kSize, 4}, {Attr::kAlpha, 0.5}}},
        {{{2, 3}}, {{Attr::kSize, 5}, {Attr::kAlpha, 2.0}, {Attr::kBias, 0.25}}}};
    case Form::kMatMul: return Examples{
        {{{9, 5}, {5, 67}}}, {{{2, 1, 3, 4}, {3, 4, 5}}}, {{{2, 3, 4}, {1, 4, 5}}},
        {{{3, 0}, {0, 2}}}, {{{2, 3, 4}, {2, 4, 5}, {5}}}};
    case Form::kConv: return Examples{
        {{{2, 4, 19}, {6, 2, 3}, {6}}, {{Attr::kGroups, 2}, {Attr::kPads, Ints{4, 1}}}},
        {{{1, 3, 5, 4}, {7, 3, 1, 1}}},
        {{{1, 3, 9, 8}, {3, 1, 3, 2}, {3}},
         {{Attr::kGroups, 3}, {Attr::kStrides, Ints{2, 3}}, {Attr::kDilations, Ints{2, 1}}}},
        {{{1, 2, 3, 4, 5}, {2, 2, 2, 3, 2}},
         {{Attr::kPads, Ints{1, 0, 2, 0, 1, 3}}, {Attr::kDilations, Ints{1, 1, 3}}}},
        {{{1, 0, 4}, {2, 0, 3}, {2}}},
        {{{1, 2, 0}, {2, 2, 1}}, {{Attr::kPads, Ints{1, 1}}}}};
    case Form::kConvTranspose: return Examples{
        {{{2, 4, 19}, {6, 2, 3}, {6}},
         {{Attr::kGroups, 2}, {Attr::kStrides, Ints{2}}, {Attr::kPads, Ints{4, 1}}}},
        {{{1, 3, 5, 4}, {7, 3, 1, 1}}},
        {{{1, 3, 4}, {2, 3, 1}}, {{Attr::kOutputPadding, Ints{1}}}},
        {{{1, 2, 9, 8}, {3, 2, 3, 2}, {3}},
         {{Attr::kStrides, Ints{2, 3}}, {Attr::kDilations, Ints{2, 1}},
          {Attr::kOutputPadding, Ints{1, 2}}}},
        {{{1, 2, 3, 2, 3}, {2, 2, 2, 3, 2}},
         {{Attr::kStrides, Ints{3, 1, 2}}, {Attr::kPads, Ints{1, 0, 2, 0, 1, 1}}}}};
    case Form::kPool: return Pools(spec.op);
    case Form::kResize: return Resizes(spec.op);
    case Form::kSpaceToDepth: case Form::kDepthToSpace: case Form::kSpaceToBatch:
    case Form::kBatchToSpace:
      return BlockMoves(spec.op);
    case Form::kReinterpret: return Examples{{{{5}}, {{Attr::kQuantization, Quantization{{2}, {1}}}}}};
    case Form::kReshape: return Examples{{{{3, 5}}, {{Attr::kShape, Ints{5, 1, 3}}}}};
    case Form::kTranspose: return Examples{
        {{{3, 5, 7}}, {{Attr::kPermutation, Ints{2, 0, 1}}}},
        {{{3, 5, 7}}, {{Attr::kPermutation, Ints{1, 0, 2}}}}};
    case Form::kBroadcast: return Examples{{{{3, 1}}, {{Attr::kShape, Ints{3, 3, 5}}}}};
    case Form::kSlice: return Examples{
        {{{5, 7}}, {{Attr::kStarts, Ints{1, 3}}, {Attr::kSizes, Ints{3, 3}}}},
        {{{5, 7}},
         {{Attr::kStarts, Ints{4, 6}}, {Attr::kSizes, Ints{5, 3}}, {Attr::kSteps, Ints{-1, -3}}}}};
    case Form::kConcat: return Examples{{{{3, 1, 3}, {3, 0, 3}, {3, 4, 3}}, {axis_1}}};
    case Form::kSplit: return Examples{{{{3, 5, 3}}, {axis_1, {Attr::kSizes, Ints{1, 0, 4}}}}};
    case Form::kPad: return Examples{
        {{{3, 4}, {}}, {{Attr::kPads, Ints{2, 0, 1, 3}}}},
        {{{0, 2}, {}}, {{Attr::kPads, Ints{1, 1, 2, 0}}}},
        {{{3, 4, 2}}, {{Attr::kPads, Ints{2, 3, 0, 1, 2, 1}}, {Attr::kMode, PadMode::kReflect}}},
        {{{3, 4, 2}}, {{Attr::kPads, Ints{3, 1, 0, 1, 4, 2}}, {Attr::kMode, PadMode::kSymmetric}}},
        {{{3, 4, 2}}, {{Attr::kPads, Ints{3, 1, 0, 1, 4, 2}}, {Attr::kMode, PadMode::kWrap}}},
        {{{1, 4}}, {{Attr::kPads, Ints{2, 5, 1, 2}}, {Attr::kMode, PadMode::kEdge}}}};
    case Form::kGather: return Examples{{{{3, 4, 3}, {2, 5}}, {axis_1}}, {{{3, 4}, {}}, {axis_1}}};
    case Form::kGatherElements: return Examples{
        {{{3, 4, 3}, {2, 7, 2}}, {axis_1}}, {{{3, 4}, {3, 9}}, {axis_1}}};
    case Form::kGatherNd: return Examples{{{{4, 5, 3}, {2, 3, 2}}}, {{{4, 5}, {2}}}};
    case Form::kScatterElements: return Scatters({{{3, 4, 3}, {2, 7, 2}, {2, 7, 2}}, {axis_1}});
    case Form::kScatterNd: return Scatters({{{4, 5, 3}, {9, 3}, {9, 2}}});
  }
  // clang-format on
  return Examples{};
}

}  // namespace lockstep::runtime
