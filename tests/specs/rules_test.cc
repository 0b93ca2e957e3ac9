// The operator table, the rules that a node must keep, and the types that it then gives.
#include "specs/ops/rules.h"

#include <set>

#include "specs/io/files.h"
#include "specs/ir/graph.h"
#include "specs/ir/regions.h"
#include "specs/ops/contract.h"
#include "tests/reports/scratch_folder.h"

namespace lockstep {
namespace {

using enum Attr;
using enum DType;

struct Use {
  Op op;
  std::vector<TensorType> operands;
  Attributes attributes;
  // The results' types, or the offending values in the error.
  std::string outcome;
};

std::string ResultTypes(const Use& use) {
  GraphBuilder builder;
  std::vector<ValueId> operands;
  operands.reserve(use.operands.size());
  for (const TensorType& type : use.operands) operands.push_back(builder.AddInput(type));
  std::string types;
  for (ValueId id : builder.AddNode(use.op, operands, use.attributes, "stem")) {
    types += (types.empty() ? "" : ", ") + ToString(builder.graph().TypeOf(id));
  }
  return types;
}

TensorType F32(Shape shape) { return {kF32, std::move(shape)}; }

Attributes BranchesOn(const TensorType& type) {
  GraphBuilder builder;
  const ValueId y = builder.Add(Op::kNeg, {builder.AddInput(type)});
  const Region branch = AsRegion(std::move(builder).Build({y}));
  return {{kThen, branch}, {kElse, branch}, {kResults, TensorTypes{type}}};
}

// Its branch holds an `if` whose own branches give different shapes.
Attributes WithNestedChangeOfShape(const TensorType& type) {
  GraphBuilder twice;
  const ValueId x = twice.AddInput(type);
  const ValueId joined = twice.Add(Op::kConcat, {x, x}, {{kAxis, 0}});
  Attributes inner = BranchesOn(type);
  inner.Set(kElse, AsRegion(std::move(twice).Build({joined})));
  GraphBuilder branch;
  const ValueId y = branch.Add(
      Op::kIf, {branch.AddInput(type), branch.AddConstant(Tensor(TensorType{kBool}))}, inner);
  Attributes outer = BranchesOn(type);
  outer.Set(kElse, AsRegion(std::move(branch).Build({y})));
  return outer;
}

const TensorType kPerTensor = {kU8, {2}, Quantization{{0.5}, {3}}};
const TensorType kPerAxis = {kI8, {2}, Quantization{{1, 2}, {0, 0}, 0}};
const TensorType kMatrix = kPerTensor.WithShape({2, 2});
const Attribute kScaled = {kQuantization, Quantization{{2}, {1}}};

struct Breaches {
  Rule rule;
  std::vector<Use> uses;
};

// clang-format off
const std::vector<Breaches> kBreaches = {
  {rule::kArity, {
    {Op::kAdd, {F32({})}, {}, "1 given, at least 2 needed"},
    {Op::kNeg, {F32({}), F32({})}, {}, "2 given, at most 1 allowed"}}},
  {rule::kAttributes, {
    {Op::kNeg, {F32({})}, {{kAxis, 0}}, "neg has no axis"},
    {Op::kSoftmax, {F32({2})}, {}, "axis is missing"},
    {Op::kSoftmax, {F32({2})}, {{kAxis, 0.5}}, "axis has the wrong kind of value"},
    {Op::kReshape, {F32({2})}, {{kShape, Ints{1, 4'000'000'000}}}, "shape=[1, 4000000000] is out of range"},
    {Op::kLeakyRelu, {F32({})}, {{kAlpha, HUGE_VAL}}, "alpha=inf is out of range"},
    {Op::kGelu, {F32({})}, {{kApproximation, Choice(2)}}, "approximation=2 is out of range"}}},
  {rule::kDType, {{Op::kExp, {{kI32}}, {}, "plain i32 is not one of [f16, bf16, f32, f64]"}}},
  {rule::kSameDType, {
    {Op::kAdd, {F32({2}), {kF16, {2}}}, {}, "f32[2] and f16[2]"},
    {Op::kConcat, {kPerTensor, {kU8, {2}}}, {{kAxis, 0}}, "u8[2]{scale 0.5, zero 3} and u8[2]"}}},
  {rule::kQuantized, {
    {Op::kNeg, {kPerTensor}, {}, "u8[2]{scale 0.5, zero 3} is not one of []"},
    {Op::kRequantize, {kPerTensor}, {{kTo, kI32}, kScaled}, "the result's i32 is not one of i8, i16, u8, u16"}}},
  {rule::kPerTensor, {
    {Op::kReshape, {kPerAxis}, {{kShape, Ints{2}}}, "the operand is i8[2]{axis 0, scales [1, 2], zeros [0, 0]}"},
    {Op::kMatMul, {kMatrix, kPerAxis.WithShape({2, 2})}, {kScaled}, "the weights are i8[2, 2]{axis 0, scales [1, 2], zeros [0, 0]}"}}},
  {rule::kResultQuantization, {
    {Op::kRelu, {kPerTensor}, {}, "it is missing for the operand u8[2]{scale 0.5, zero 3}"},
    {Op::kRelu, {F32({})}, {kScaled}, "it is given for the operand f32[]"},
    {Op::kQuantize, {F32({})}, {{kTo, kI8}}, "the result is i8[]"}}},
  {rule::kWeights, {
    {Op::kMatMul, {kMatrix, {kI8, {2, 2}}}, {kScaled}, "data u8[2, 2]{scale 0.5, zero 3} and weights i8[2, 2]"}}},
  {rule::kQuantizedBias, {
    {Op::kMatMul, {kMatrix, kMatrix, {kI64, {2}}}, {kScaled}, "data u8[2, 2]{scale 0.5, zero 3} and bias i64[2]"}}},
  {rule::kDynamicRange, {
    {Op::kMatMul, {F32({2, 2}), F32({2, 2})}, {{kDynamicRange, true}}, "data f32[2, 2] and weights f32[2, 2]"},
    {Op::kMatMul, {F32({1, 1}), {kI8, {1, 1}, Quantization{{1}, {3}}}}, {{kDynamicRange, true}}, "data f32[1, 1] and weights i8[1, 1]{scale 1, zero 3}"},
    {Op::kMatMul, {F32({1, 1}), {kI8, {1, 1}, Quantization{{1}, {0}}}, {kI32, {1}}}, {{kDynamicRange, true}}, "the bias is i32[1]"}}},
  {rule::kAsymmetric, {{Op::kMatMul, {F32({1, 1}), F32({1, 1})}, {{kAsymmetric, true}}, "the data is f32[1, 1]"}}},
  {rule::kBroadcast, {
    {Op::kAdd, {F32({2, 3}), F32({2})}, {}, "shapes [2, 3] and [2]"},
    {Op::kMatMul, {F32({2, 1, 1}), F32({3, 1, 1})}, {}, "shapes [2] and [3]"},
    {Op::kBroadcast, {F32({3})}, {{kShape, Ints{1}}}, "[3] to [1]"}}},
  {rule::kCondition, {{Op::kWhere, {{kU8}, F32({}), F32({})}, {}, "it is u8[]"}}},
  {rule::kOverflow, {
    {Op::kCast, {F32({})}, {{kTo, kI8}, {kOverflow, Overflow::kWrap}}, "wrap from f32 to i8"},
    {Op::kCast, {{kI8}}, {{kTo, kF16}, {kOverflow, Overflow::kSaturate}}, "saturate from i8 to f16"}}},
  {rule::kRounding, {{Op::kCast, {F32({})}, {{kTo, kF16}, {kRounding, Rounding::kFloor}}, "floor to f16"}}},
  {rule::kAxis, {
    {Op::kSoftmax, {F32({2})}, {{kAxis, 1}}, "axis 1 of f32[2]"},
    {Op::kReduceSum, {F32({2})}, {{kAxes, Ints{-1}}}, "axis -1 of f32[2]"}}},
  {rule::kAxes, {{Op::kReduceSum, {F32({2, 2})}, {{kAxes, Ints{1, 1}}}, "axes [1, 1]"}}},
  {rule::kNotEmpty, {
    {Op::kArgMax, {F32({2, 0})}, {{kAxis, 1}}, "axis 1 of f32[2, 0]"},
    {Op::kGather, {F32({0}), {kI32}}, {{kAxis, 0}}, "axis 0 of f32[0]"}}},
  {rule::kTopK, {{Op::kTopK, {F32({2})}, {{kAxis, 0}, {kK, 3}}, "k is 3 on axis 0 of f32[2]"}}},
  {rule::kEpsilon, {{Op::kLayerNorm, {F32({2})}, {{kAxis, 0}, {kEpsilon, -0.5}}, "it is -0.5"}}},
  {rule::kAffine, {{Op::kLayerNorm, {F32({2, 3}), F32({3})}, {{kAxis, 0}}, "[3] should be [2, 3]"}}},
  {rule::kResponse, {{Op::kLocalResponseNorm, {F32({1, 2})}, {{kSize, 0}}, "size 0, bias 1, alpha 1e-04, beta 0.75"}}},
  {rule::kRank, {
    {Op::kMatMul, {F32({2}), F32({2, 2})}, {}, "[2] and [2, 2] are not both matrices"},
    {Op::kConv, {F32({1, 1, 4}), F32({1, 1})}, {}, "input [1, 1, 4] and weights [1, 1]"},
    {Op::kMaxPool, {F32({1, 4})}, {{kKernel, Ints{1}}}, "input [1, 4] is not [N, C] and 1 to 3 spatial axes"}}},
  {rule::kContraction, {{Op::kMatMul, {F32({2, 3}), F32({2, 3})}, {}, "shapes [2, 3] and [2, 3]"}}},
  {rule::kGroups, {
    {Op::kConv, {F32({1, 4, 1}), F32({3, 2, 1})}, {{kGroups, 2}}, "2 groups, input [1, 4, 1], weights [3, 2, 1]"},
    {Op::kConv, {F32({1, 0, 1}), F32({1, 1, 1})}, {{kGroups, 0}}, "0 groups, input [1, 0, 1], weights [1, 1, 1]"}}},
  {rule::kBias, {{Op::kConv, {F32({1, 1, 1}), F32({2, 1, 1}), F32({1})}, {}, "bias [1] for 2 filters"}}},
  {rule::kPerAxis, {
    {Op::kPad, {F32({2}), F32({})}, {{kPads, Ints{1}}}, "pads [1] for f32[2]"},
    {Op::kConv, {F32({1, 1, 1}), F32({1, 1, 1})}, {{kPads, Ints{1}}}, "pads [1] should have 2 entries"}}},
  {rule::kWindow, {
    {Op::kMaxPool, {F32({1, 1, 4})}, {{kKernel, Ints{2}}, {kStrides, Ints{0}}}, "kernel [2], strides [0], dilations [1], pads [0, 0]"}}},
  {rule::kWindowFits, {
    {Op::kMaxPool, {F32({1, 1, 4})}, {{kKernel, Ints{3}}, {kDilations, Ints{2}}}, "on axis 2 the kernel spans 5 and the padded input 4"}}},
  {rule::kWindowCovers, {
    {Op::kAvgPool, {F32({1, 1, 4})}, {{kKernel, Ints{2}}, {kPads, Ints{0, 2}}}, "length 4, kernel 2, dilation 1, pads 0 and 2"},
    {Op::kMaxPool, {F32({1, 1, 1})}, {{kKernel, Ints{2}}, {kDilations, Ints{2}}, {kPads, Ints{1, 1}}}, "length 1, kernel 2, dilation 2, pads 1 and 1"}}},
  {rule::kOutputSize, {{Op::kConvTranspose, {F32({1, 1, 1}), F32({1, 1, 1})}, {{kPads, Ints{1, 0}}}, "axis 2 goes from 1 to 0"}}},
  {rule::kResize, {
    {Op::kResizeLinear, {F32({0})}, {{kShape, Ints{2}}}, "[0] to [2]"},
    {Op::kResizeNearest, {F32({2})}, {{kShape, Ints{2}}, {kScales, Ints{1, 0}}}, "scales [1, 0]"}}},
  {rule::kBlock, {
    {Op::kSpaceToDepth, {F32({1, 1, 3})}, {{kBlock, Ints{2}}}, "block [2] for f32[1, 1, 3]"},
    {Op::kBatchToSpace, {F32({3, 1, 1})}, {{kBlock, Ints{2}}}, "block [2] for f32[3, 1, 1]"}}},
  {rule::kElementCount, {{Op::kReshape, {F32({2, 3})}, {{kShape, Ints{5}}}, "[2, 3] to [5]"}}},
  {rule::kPermutation, {{Op::kTranspose, {F32({2, 3})}, {{kPermutation, Ints{0, 0}}}, "[0, 0] for f32[2, 3]"}}},
  {rule::kSlice, {
    {Op::kSlice, {F32({4})}, {{kStarts, Ints{1}}, {kSizes, Ints{3}}, {kSteps, Ints{-1}}}, "start 1, size 3 and step -1 on axis 0 of f32[4]"},
    {Op::kSlice, {F32({4})}, {{kStarts, Ints{1}}, {kSizes, Ints{1}}, {kSteps, Ints{0}}}, "start 1, size 1 and step 0 on axis 0 of f32[4]"}}},
  {rule::kConcat, {{Op::kConcat, {F32({2, 3}), F32({2, 4})}, {{kAxis, 0}}, "[2, 3] and [2, 4] along axis 0"}}},
  {rule::kSplit, {{Op::kSplit, {F32({4})}, {{kAxis, 0}, {kSizes, Ints{5, -1}}}, "sizes [5, -1] on axis 0 of f32[4]"}}},
  {rule::kPads, {{Op::kPad, {F32({2})}, {{kPads, Ints{0, 2}}, {kMode, PadMode::kReflect}}, "2 on axis 0 of f32[2]"}}},
  {rule::kFill, {{Op::kPad, {F32({2})}, {{kPads, Ints{0, 0}}}, R"(constant mode with operands ["f32[2]"])"}}},
  {rule::kIndices, {{Op::kGather, {F32({2}), {kU32, {1}}}, {{kAxis, 0}}, "they are u32[1]"}}},
  {rule::kIndexShape, {
    {Op::kGatherNd, {F32({2}), {kI32, {2}}}, {}, "f32[2] and indices i32[2]"},
    {Op::kGatherElements, {F32({2, 2}), {kI32, {1, 3}}}, {{kAxis, 0}}, "f32[2, 2] and indices i32[1, 3]"}}},
  {rule::kUpdates, {{Op::kScatterNd, {F32({2, 3}), F32({4}), {kI32, {4, 1}}}, {}, "[4] should be [4, 3]"}}},
  {rule::kSelection, {
    {Op::kCompress, {F32({3}), {kBool, {2}}}, {{kAxis, 0}, {kResults, TensorTypes{F32({1})}}}, "the mask is bool[2] for f32[3]"}}},
  {rule::kControl, {{Op::kIf, {F32({2}), {kBool, {2}}}, BranchesOn(F32({2})), "it is bool[2]"}}},
  {rule::kRegion, {
    {Op::kIf, {F32({3}), {kBool}}, BranchesOn(F32({2})), "it takes"},
    {Op::kIf, {F32({2}), {kBool}}, WithNestedChangeOfShape(F32({2})), "a nested if changes a shape"}}},
  {rule::kOperand, {
    {Op::kBiasGelu, {F32({2, 3}), F32({2})}, {}, "bias is [2], where its axes D come to [3]"},
    {Op::kBiasGelu, {F32({}), F32({2})}, {}, "x is [], and its axes are *D"},
    {Op::kBiasGelu, {F32({2}), {kF16, {2}}}, {}, "bias is f16[2], not a plain one of [f32]"}}},
  {rule::kComposite, {
    {Op::kAttention, {F32({1, 3, 1, 4}), F32({1, 2, 1, 4}), F32({1, 2, 1, 4})}, {}, "2 key heads do not divide 3 query heads"},
    {Op::kDft, {F32({4096})}, {}, "it has 4096 samples, not 1 to 2048"}}},
};

const std::vector<Use> kValidUses = {
  {Op::kAdd, {F32({2, 1, 3}), F32({0, 1})}, {}, "f32[2, 0, 3]"},
  {Op::kClamp, {F32({}), F32({2, 1}), F32({3})}, {}, "f32[2, 3]"},
  {Op::kLess, {{kI8, {2}}, {kI8}}, {}, "bool[2]"},
  {Op::kWhere, {{kBool, {2, 1}}, {kC64, {3}}, {kC64}}, {}, "c64[2, 3]"},
  {Op::kCast, {F32({3})}, {{kTo, kU4}}, "u4[3]"},
  {Op::kReinterpret, {kPerAxis}, {}, "i8[2]"},
  {Op::kImag, {{kC128, {2}}}, {}, "f64[2]"},
  {Op::kComplex, {F32({2}), F32({})}, {}, "c64[2]"},
  {Op::kReduceSum, {F32({2, 0, 4})}, {{kAxes, Ints{1, 2}}, {kKeepDims, true}}, "f32[2, 1, 1]"},
  {Op::kReduceMax, {F32({2, 3})}, {{kAxes, Ints{}}}, "f32[2, 3]"},
  {Op::kArgMin, {F32({2, 3})}, {{kAxis, 0}}, "i64[3]"},
  {Op::kTopK, {F32({2, 5})}, {{kAxis, 1}, {kK, 0}}, "f32[2, 0], i64[2, 0]"},
  {Op::kMatMul, {F32({7, 1, 2, 3}), F32({5, 3, 4})}, {}, "f32[7, 5, 2, 4]"},
  {Op::kConv, {F32({2, 4, 9, 8}), F32({6, 2, 3, 2})},
   {{kGroups, 2}, {kStrides, Ints{2, 3}}, {kDilations, Ints{2, 1}}, {kPads, Ints{1, 0, 2, 0}}}, "f32[2, 6, 4, 3]"},
  {Op::kAvgPool, {F32({1, 2, 7})}, {{kKernel, Ints{2}}, {kStrides, Ints{2}}}, "f32[1, 2, 3]"},
  {Op::kReshape, {kPerTensor}, {{kShape, Ints{1, 2}}}, "u8[1, 2]{scale 0.5, zero 3}"},
  {Op::kTranspose, {F32({2, 3, 4})}, {{kPermutation, Ints{2, 0, 1}}}, "f32[4, 2, 3]"},
  {Op::kConcat, {F32({2, 0}), F32({2, 3}), F32({2, 1})}, {{kAxis, 1}}, "f32[2, 4]"},
  {Op::kSplit, {F32({4})}, {{kAxis, 0}, {kSizes, Ints{0, 4}}}, "f32[0], f32[4]"},
  {Op::kPad, {F32({2, 3}), F32({})}, {{kPads, Ints{1, 0, 2, 4}}}, "f32[5, 7]"},
  {Op::kGather, {F32({2, 3, 4}), {kI64, {5, 6}}}, {{kAxis, 1}}, "f32[2, 5, 6, 4]"},
  {Op::kGatherNd, {F32({2, 3, 4}), {kI32, {5, 2}}}, {}, "f32[5, 4]"},
  {Op::kAvgPool, {F32({1, 2, 7})}, {{kKernel, Ints{2}}, {kStrides, Ints{2}}, {kCeilMode, true}}, "f32[1, 2, 4]"},
  {Op::kConvTranspose, {F32({1, 2, 3}), F32({4, 2, 3})}, {{kStrides, Ints{2}}, {kPads, Ints{1, 1}}, {kOutputPadding, Ints{1}}}, "f32[1, 4, 6]"},
  {Op::kSpaceToBatch, {F32({1, 2, 4, 6})}, {{kBlock, Ints{2, 3}}}, "f32[6, 2, 2, 2]"},
  {Op::kMatMul, {kMatrix, kMatrix, {kI32, {2}}}, {kScaled}, "u8[2, 2]{scale 2, zero 1}"},
  {Op::kDequantize, {kPerAxis}, {}, "f32[2]"},
};
// clang-format on

class BrokenRule : public testing::TestWithParam<Breaches> {};

TEST_P(BrokenRule, NamesTheNodeTheRuleAndTheValues) {
  const auto& [rule, uses] = GetParam();
  for (const Use& use : uses) {
    EXPECT_THAT([&] { ResultTypes(use); },
                FailsWith(StrFormat("node 0 \"stem\" ({}): breaks rule '{}' ({}): {}", use.op,
                                    rule.label, rule.text, use.outcome)));
  }
}

void PrintTo(const Breaches& breaches, std::ostream* out) { *out << breaches.rule.label; }

INSTANTIATE_TEST_SUITE_P(, BrokenRule, testing::ValuesIn(kBreaches), [](const auto& info) {
  std::string name(info.param.rule.label);
  std::ranges::replace(name, '-', '_');
  return name;
});

TEST(Rules, EachHasATest) {
  std::vector<std::string> declared;
  const std::string header = ReadTextFile(RULES_HEADER);
  for (size_t at = header.find("{\""); at != std::string::npos; at = header.find("{\"", at)) {
    at += 2;
    declared.push_back(header.substr(at, header.find('"', at) - at));
  }
  std::vector<std::string> tested;
  tested.reserve(kBreaches.size());
  for (const Breaches& breaches : kBreaches) tested.emplace_back(breaches.rule.label);
  EXPECT_EQ(declared, tested);
}

TEST(ShapeInference, GivesTheResultsTypes) {
  for (const Use& use : kValidUses) EXPECT_EQ(ResultTypes(use), use.outcome) << ToString(use.op);
}

TEST(ShapeInference, RefusesResultsPastTheLimits) {
  EXPECT_THAT([] { ResultTypes({Op::kAdd, {F32({65536, 1}), F32({65536})}}); },
              FailsWith("(add): shape [65536, 65536] is above the limit"));
  EXPECT_THAT([] { ResultTypes({Op::kGather, {F32(Shape(8, 1)), {kI32, {1, 1}}}, {{kAxis, 0}}}); },
              FailsWith("(gather): rank 9 is above the limit"));
}

// Parsing finds the first row of a name, so a round trip also shows that the names are unique.
TEST(Tables, AreInEnumOrderWithUniqueNames) {
  ASSERT_EQ(OpTable().size(), kOpCount);
  for (Op op : OpSet::All().Members()) EXPECT_EQ(ParseOp(ToString(op)), op) << ToString(op);
  for (DType dtype : kAllDTypes.Members()) EXPECT_EQ(ParseDType(ToString(dtype)), dtype);
  std::set<Attr> used;
  for (const OpSpec& spec : OpTable()) {
    for (const auto& [attr, default_value] : spec.attributes) {
      used.insert(attr);
      EXPECT_EQ(ParseAttr(SpecOf(attr).name), attr) << SpecOf(attr).name;
      if (!default_value) continue;
      EXPECT_EQ(default_value->index(), static_cast<size_t>(SpecOf(attr).kind)) << spec.name;
    }
  }
  EXPECT_EQ(used.size(), static_cast<size_t>(*used.rbegin()) + 1) << "an attribute has no operator";
}

TEST(Tables, RefuseUnknownNames) {
  EXPECT_THAT([] { ParseOp("con\nv"); }, FailsWith(R"("con\nv"; the operators are "neg", )"));
  EXPECT_THAT([] { ParseDType("float"); }, FailsWith(R"("float"; the dtypes are bool, i4)"));
  EXPECT_THAT([] { ParseAttr("dim"); }, FailsWith(R"(unknown attribute "dim")"));
  EXPECT_THAT([] { ParseChoice(kMode, "tile"); }, FailsWith(R"(mode is "tile", not one of)"));
}

TEST(Contract, RelaxesOnlyWhatItNamesAndNeverTightens) {
  using enum Relaxation::Kind;
  const Contract contract = {{
      {kUlps, {Op::kExp, Op::kSqrt}, {kF32}, 2},
      {kAbsolute, {Op::kSqrt}, kFloats, 0.5},
      {kAbsolute, {Op::kSqrt}, kFloats, 0.25},
      {kFlushSubnormals, {Op::kAdd}, {kF32}},
      {kUnspecifiedNaN, {Op::kAdd}, {kF16}},
      {kNarrowAccumulator, {Op::kAdd}, {kBF16}},
  }};
  EXPECT_EQ(contract.For(Op::kExp, kF32), Accuracy{.ulps = SpecOf(Op::kExp).ulps});
  EXPECT_EQ(contract.For(Op::kSqrt, kF32), (Accuracy{.ulps = 2, .absolute = 0.5}));
  EXPECT_EQ(contract.For(Op::kSqrt, kF64), Accuracy{.absolute = 0.5});
  EXPECT_EQ(contract.For(Op::kAdd, kF32), Accuracy{.flush_subnormals = true});
  EXPECT_EQ(contract.For(Op::kAdd, kF16), Accuracy{.unspecified_nan = true});
  EXPECT_EQ(contract.For(Op::kAdd, kBF16), Accuracy{.narrow_accumulator = true});
  EXPECT_EQ(contract.For(Op::kSub, kF32), Accuracy{});
}

}  // namespace
}  // namespace lockstep
