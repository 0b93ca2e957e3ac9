// The older schema. MindSpore's own Cast of that time had several defects, each of which is here.
#include "tests/converters/mslite/model_file.h"

namespace lockstep::mslite_test {
namespace {

using msl::TypeId;
using testing::ElementsAre;
using testing::HasSubstr;

ModelFile OldCast(TypeId input, TypeId source, TypeId destination, TypeId output) {
  ModelFile file;
  file.schema = ModelFile::Schema::kMsl1;
  file.SetOperator(msl1::Operator::Cast, msl1::CreateCast(file.builder, source, destination));
  file.operands = {{input, {2}}};
  file.result = {output, {2}};
  return file;
}

ModelFile OldCast(TypeId from, TypeId to) { return OldCast(from, from, to, to); }

TEST(Msl1Cast, OutputTakesTheDestinationTypeWithOrWithoutAnIdentifier) {
  for (auto schema : {ModelFile::Schema::kMsl1, ModelFile::Schema::kUnmarked}) {
    ModelFile file = OldCast(TypeId::UInt8, TypeId::Float32);
    file.schema = schema;
    const Tensor result = RunGraph(file.Read().graph, {{1, 2}}).front();
    EXPECT_EQ(result.bytes().size(), 8);
    EXPECT_EQ(result, MakeTensor({DType::kF32, {2}}, Numbers{1, 2}));
  }
}

TEST(Msl1Cast, OutputLabelledWithTheInputsTypeIsCorrectedWithANote) {
  const runtime::Model model =
      OldCast(TypeId::Int32, TypeId::Int32, TypeId::Float32, TypeId::Int32).Read();
  EXPECT_EQ(model.graph.TypeOf(model.graph.outputs()[0]).dtype, DType::kF32);
  EXPECT_THAT(model.notes, ElementsAre(HasSubstr("dstT")));
}

TEST(Msl1Cast, OutputOfAThirdTypeIsRefused) {
  EXPECT_THAT(
      Refusal(OldCast(TypeId::Int32, TypeId::Int32, TypeId::Float32, TypeId::Bool).Finish()),
      HasSubstr("to be bool"));
}

TEST(Msl1Cast, TakesEveryPairOfTypes) {
  const std::vector<std::pair<TypeId, DType>> types = {
      {TypeId::Bool, DType::kBool},   {TypeId::Int8, DType::kI8},    {TypeId::UInt8, DType::kU8},
      {TypeId::Int32, DType::kI32},   {TypeId::Int64, DType::kI64},  {TypeId::Float16, DType::kF16},
      {TypeId::Float32, DType::kF32}, {TypeId::Float64, DType::kF64}};
  for (const auto& from : types) {
    for (const auto& [id, dtype] : types) {
      EXPECT_EQ(RunGraph(OldCast(from.first, id).Read().graph, {{1, 0}}).front(),
                MakeTensor({dtype, {2}}, Numbers{1, 0}));
    }
  }
}

TEST(Msl1Cast, SourceMustMatchTheInput) {
  EXPECT_THAT(
      Refusal(OldCast(TypeId::UInt8, TypeId::Int32, TypeId::Float32, TypeId::Float32).Finish()),
      HasSubstr("its srcT is i32, but its input is u8"));
}

TEST(Msl1Cast, GenericTypesMatchTheSizedOnes) {
  EXPECT_THAT(OldCast(TypeId::Int32, TypeId::Int, TypeId::Float, TypeId::Float32).Run({-3, 4}),
              ElementsAre(-3, 4));
}

TEST(Msl1Cast, BadDestinationIsNamed) {
  EXPECT_THAT(
      Refusal(OldCast(TypeId::Int32, TypeId::Int32, TypeId::String, TypeId::Int32).Finish()),
      HasSubstr("the data type 12 is not supported"));
}

TEST(Msl1Cast, EmptyListsAndAbsentAttributesAreRefused) {
  ModelFile no_inputs = OldCast(TypeId::UInt8, TypeId::Float32);
  no_inputs.input_indices.emplace();
  EXPECT_THAT(Refusal(no_inputs.Finish()), HasSubstr("(Cast): it has 0 inputs"));
  ModelFile no_outputs = OldCast(TypeId::UInt8, TypeId::Float32);
  no_outputs.output_indices.emplace();
  EXPECT_THAT(Refusal(no_outputs.Finish()), HasSubstr("(Cast): it has no outputs"));
  ModelFile no_attributes = OldCast(TypeId::UInt8, TypeId::Float32);
  no_attributes.attributes = {};
  EXPECT_THAT(Refusal(no_attributes.Finish()), HasSubstr("(Cast): it has no attributes"));
}

class Msl1 : public testing::Test {
 protected:
  Msl1() { file.schema = ModelFile::Schema::kMsl1; }
  ModelFile file;
};

TEST_F(Msl1, ConvolutionStatesWidthBeforeHeight) {
  file.SetOperator(
      msl1::Operator::Conv2D,
      msl1::CreateConv2D(file.builder, 1, 2, 1, 2, 1, msl1::PadMode::Caffe, 0, 0, 1, 0, 1, 1));
  file.operands = {Floats({1, 1, 3, 1}), Floats({1, 1, 2, 1}, {1, 10})};
  EXPECT_THAT(file.Run({1, 2, 3}), ElementsAre(10, 32));
}

TEST_F(Msl1, DepthwiseConvolutionHasAGroupForEachChannel) {
  file.SetOperator(msl1::Operator::DepthwiseConv2D,
                   msl1::CreateDepthwiseConv2D(file.builder, 1, 1, 1, 1, msl1::PadMode::SameUpper,
                                               0, 0, 0, 0, 1, 1, msl::ActivationType::Relu));
  file.operands = {Floats({1, 1, 1, 2}), Floats({4, 1, 1, 1}, {1, -1, 3, 4})};
  EXPECT_THAT(file.Run({1, 10}), ElementsAre(1, 0, 30, 40));
}

TEST_F(Msl1, PoolingAverages) {
  file.SetOperator(msl1::Operator::Pooling,
                   msl1::CreatePooling(file.builder, true, false, 2, 1, 2, 1));
  file.operands = {Floats({1, 1, 4, 1})};
  EXPECT_THAT(file.Run({1, 2, 3, 5}), ElementsAre(1.5, 4));
}

TEST_F(Msl1, FullConnectionFlattensFromItsAxis) {
  file.SetOperator(msl1::Operator::FullConnection,
                   msl1::CreateFullConnection(file.builder, 1, true));
  file.operands = {Floats({1, 2, 1}), Floats({1, 2}, {1, 10}), Floats({1}, {100})};
  EXPECT_THAT(file.Run({2, 3}), ElementsAre(132));
}

TEST_F(Msl1, LeakyReluHasItsOwnDefaultSlope) {
  file.SetOperator(msl1::Operator::Activation,
                   msl1::CreateActivation(file.builder, msl::ActivationType::LeakyRelu));
  file.operands = {Floats({1})};
  EXPECT_THAT(file.Run({-5}), ElementsAre(-1));
}

TEST_F(Msl1, ReshapeHasItsShapeAsAnAttribute) {
  const Ints shape = {0, -1};
  file.SetOperator(msl1::Operator::Reshape, msl1::CreateReshapeDirect(file.builder, &shape));
  file.operands = {Floats({2, 3, 4})};
  const Graph graph = file.Read().graph;
  EXPECT_THAT(graph.TypeOf(graph.outputs()[0]).shape, ElementsAre(2, 12));
}

TEST_F(Msl1, SoftMaxDefaultsToTheLastAxis) {
  file.SetOperator(msl1::Operator::SoftMax);
  file.operands = {Floats({1, 2})};
  EXPECT_THAT(file.Run({3, 3}), ElementsAre(0.5, 0.5));
}

TEST_F(Msl1, DepthwiseDeconvolutionGoesByItsStatedPads) {
  file.SetOperator(msl1::Operator::DeDepthwiseConv2D,
                   msl1::CreateDepthwiseConv2D(file.builder, 3, 1, 2, 1, msl1::PadMode::SameUpper,
                                               0, 0, 1, 1, 1, 1));
  file.operands = {Floats({1, 1, 2, 2}), Floats({2, 1, 3, 1}, {1, 2, 3, -1, -2, -3})};
  EXPECT_THAT(file.Run({1, 1, 10, 10}), ElementsAre(2, -2, 13, -13, 20, -20));
}

TEST_F(Msl1, ResizeAlignsCornersByAFlag) {
  file.SetOperator(msl1::Operator::Resize,
                   msl1::CreateResize(file.builder, msl::ResizeMethod::Linear, 1, 3, true));
  file.operands = {Floats({1, 1, 2, 1})};
  EXPECT_THAT(file.Run({2, 4}), ElementsAre(2, 3, 4));
}

TEST_F(Msl1, MaximumBroadcasts) {
  file.SetOperator(msl1::Operator::Maximum);
  file.operands = {Floats({2}), Floats({1}, {3})};
  EXPECT_THAT(file.Run({2, 4}), ElementsAre(3, 4));
}

TEST_F(Msl1, PowerHasItsExponentAsAnAttribute) {
  file.SetOperator(msl1::Operator::Power, msl1::CreatePower(file.builder, 2, 3, 1));
  file.operands = {Floats({1})};
  EXPECT_THAT(file.Run({2}), ElementsAre(49));
}

TEST_F(Msl1, StridedSliceHasItsListsAsAttributes) {
  const std::vector<int32_t> begin = {3};
  const std::vector<int32_t> end = {0};
  const std::vector<int32_t> strides = {-2};
  file.SetOperator(
      msl1::Operator::StridedSlice,
      msl1::CreateStridedSliceDirect(file.builder, 0, 0, 0, 0, 0, &begin, &end, &strides));
  file.operands = {Floats({4})};
  EXPECT_THAT(file.Run({1, 2, 3, 4}), ElementsAre(4, 2));
}

TEST_F(Msl1, ShortPadsAreForTheLastAxes) {
  const std::vector<int32_t> amounts = {1, 0};
  file.SetOperator(msl1::Operator::Pad,
                   msl1::CreatePadDirect(file.builder, &amounts, msl::PaddingMode::Constant, 7));
  file.operands = {Floats({2, 1})};
  EXPECT_THAT(file.Run({1, 2}), ElementsAre(7, 1, 7, 2));
}

TEST_F(Msl1, UnsupportedOperatorsHaveTheirOldNames) {
  file.SetOperator(msl1::Operator::Lstm);
  file.operands = {Floats({1})};
  EXPECT_EQ(Refusal(file.Finish()), "unsupported: Lstm");
}

}  // namespace
}  // namespace lockstep::mslite_test
