// Operators and attributes that the writer never produces, so that no round trip reaches them.
#include <cmath>
#include <limits>

#include "tests/converters/mslite/model_file.h"

namespace lockstep::mslite_test {
namespace {

using msl::Operator;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pointwise;

class MsliteOperator : public testing::Test {
 protected:
  void ExpectNear(const Numbers& input, const Numbers& expected) {
    EXPECT_THAT(file.Run(input), Pointwise(DoubleNear(1e-4), expected));
  }

  ModelFile file;
  flatbuffers::FlatBufferBuilder& b = file.builder;
  const Ints ones = {1, 1};
};

TEST_F(MsliteOperator, CastTakesItsTypeFromTheValueOfItsSecondInput) {
  file.SetOperator(Operator::Cast);
  file.operands = {{msl::TypeId::UInt8, {2}}, Integers({43})};
  file.operands[1].dims = {};
  EXPECT_EQ(RunGraph(file.Read().graph, {{1, 2}}).front(),
            MakeTensor({DType::kF32, {2}}, Numbers{1, 2}));
}

TEST_F(MsliteOperator, ExpHasABaseAScaleAndAShift) {
  file.SetOperator(Operator::ExpFusion, msl::CreateExp(b, 2, 2, 1));
  file.operands = {Floats({2})};
  ExpectNear({1, 2}, {8, 32});
}

TEST_F(MsliteOperator, Log1pDoesNotCancel) {
  file.SetOperator(Operator::Log1p);
  file.operands = {Floats({1})};
  EXPECT_THAT(file.Run({1e-10}), ElementsAre(DoubleNear(1e-10, 1e-16)));
}

TEST_F(MsliteOperator, PowScalesAndShiftsItsBase) {
  file.SetOperator(Operator::PowFusion, msl::CreatePow(b, 2, 1));
  file.operands = {Floats({2}), Floats({}, {2})};
  ExpectNear({1, 2}, {9, 25});
}

TEST_F(MsliteOperator, GluGatesOneHalfByTheOther) {
  file.SetOperator(Operator::GLU);
  file.operands = {Floats({1, 4})};
  ExpectNear({1, 2, 3, 4}, {0.9526, 1.964});
}

TEST_F(MsliteOperator, IsFiniteIsFalseForNanAndInfinity) {
  file.SetOperator(Operator::IsFinite);
  file.operands = {Floats({3})};
  file.result.type = msl::TypeId::Bool;
  ExpectNear({-3e38, std::nan(""), -std::numeric_limits<double>::infinity()}, {1, 0, 0});
}

TEST_F(MsliteOperator, LogicOnNumbersKeepsTheirType) {
  file.SetOperator(Operator::LogicalAnd);
  file.operands = {Floats({2}), Floats({2}, {3, 3})};
  ExpectNear({0, -2}, {0, 1});
}

TEST_F(MsliteOperator, ReductionToTheEndHasACoefficientAndKeepsNoAxes) {
  file.SetOperator(Operator::ReduceFusion,
                   msl::CreateReduce(b, true, msl::ReduceMode::L2, true, 2));
  file.operands = {Floats({1, 2, 1}), Integers({1})};
  file.result.dims = {1};
  ExpectNear({3, 4}, {10});
}

TEST_F(MsliteOperator, TopKNeedsBothOutputs) {
  file.SetOperator(Operator::TopKFusion, msl::CreateTopK(b, true, 0, 0));
  file.operands = {Floats({3}), Integers({2})};
  EXPECT_THAT(Refusal(file.Finish()), HasSubstr("it has 1 outputs, and gives 2"));
}

TEST_F(MsliteOperator, ArgMaxMayGiveValues) {
  file.SetOperator(Operator::ArgMaxFusion, msl::CreateArgMax(b, 1, 1, false, true));
  file.operands = {Floats({2, 2})};
  file.result.dims = {2};
  ExpectNear({1, 3, 5, 4}, {3, 5});
}

TEST_F(MsliteOperator, LayerNormParametersHaveTheirOwnAxis) {
  file.SetOperator(Operator::LayerNormFusion, msl::CreateLayerNorm(b, 1, 1e-5F, true, 2));
  file.operands = {Floats({1, 2, 2}), Floats({2}, {1, 2}), Floats({2}, {0, 0})};
  ExpectNear({1, 2, 3, 4}, {-1.3416, -0.8944, 0.4472, 2.6833});
}

TEST_F(MsliteOperator, GroupNormHasChannelsFirst) {
  file.SetOperator(Operator::GroupNormFusion, msl::CreateGroupNorm(b, 2));
  file.operands = {Floats({1, 2, 1, 2}), Floats({2}, {1, 2}), Floats({2}, {0, 1})};
  ExpectNear({1, 3, 8, 4}, {-1, 1, 3, -1});
}

TEST_F(MsliteOperator, L2NormRaisesItsEpsilonToAMillionth) {
  const Ints axes = {-1};
  file.SetOperator(Operator::L2NormalizeFusion, msl::CreateL2NormDirect(b, &axes, 0));
  file.operands = {Floats({1, 2})};
  ExpectNear({1e-5, 0}, {0.01, 0});
}

TEST_F(MsliteOperator, StatedPadsCountUnderValidPadding) {
  const Ints pads = {0, 0, 1, 1};
  file.SetOperator(Operator::Conv2DFusion,
                   msl::CreateConvDirect(b, msl::Layout::NHWC, &ones, &ones, &ones,
                                         msl::WindowPadding::Valid, &pads, 1));
  file.operands = {Floats({1, 1, 2, 1}), Floats({1, 1, 1, 1}, {1})};
  ExpectNear({1, 2}, {0, 1, 2, 0});
}

TEST_F(MsliteOperator, ResizeTakesCaffesZoom) {
  file.SetOperator(Operator::Resize,
                   msl::CreateResize(b, msl::Layout::NHWC, msl::ResizeMethod::Linear, 0, 0,
                                     msl::CoordinateMode::AlignCorners));
  file.operands = {Floats({1, 1, 2, 1}), Integers({2})};
  ExpectNear({1, 3}, {1, 2, 3});
}

TEST_F(MsliteOperator, SpaceToBatchPadsFirst) {
  file.SetOperator(Operator::SpaceToBatchND);
  file.operands = {Floats({2, 3, 1, 1}), Integers({2, 1}), Integers({1, 0, 0, 0})};
  ExpectNear({1, 2, 3, 4, 5, 6}, {0, 2, 0, 5, 1, 3, 4, 6});
}

TEST_F(MsliteOperator, BatchToSpaceCropsLast) {
  file.SetOperator(Operator::BatchToSpaceND);
  file.operands = {Floats({4, 2, 1, 1}), Integers({2, 1}), Integers({1, 0, 0, 0})};
  ExpectNear({1, 2, 3, 4, 5, 6, 7, 8}, {5, 2, 6, 7, 4, 8});
}

TEST_F(MsliteOperator, OneCropOffsetServesEveryLaterAxis) {
  const Ints offsets = {1};
  file.SetOperator(Operator::Crop, msl::CreateCropDirect(b, 1, &offsets));
  file.operands = {Floats({1, 2, 2}), Floats({1, 1, 1}, {0})};
  ExpectNear({1, 2, 3, 4}, {4});
}

TEST_F(MsliteOperator, OneHotOfThreeInputsWrapsNegativeIndices) {
  file.SetOperator(Operator::OneHot, msl::CreateAxis(b, -1));
  file.operands = {{msl::TypeId::Int32, {2}}, Integers({3}), Floats({2}, {2, 5})};
  ExpectNear({1, -1}, {2, 5, 2, 2, 2, 5});
}

TEST_F(MsliteOperator, OneHotOfFourInputsDoesNot) {
  file.SetOperator(Operator::OneHot, msl::CreateAxis(b, -1));
  file.operands = {{msl::TypeId::Int32, {2}}, Integers({3}), Floats({}, {5}), Floats({}, {2})};
  ExpectNear({1, -1}, {2, 5, 2, 2, 2, 2});
}

TEST_F(MsliteOperator, RangeStopsBeforeItsLimit) {
  file.SetOperator(Operator::Range);
  file.operands = {Integers({1}), Integers({6}), Integers({2}), Floats({1})};
  file.input_indices = {0, 1, 2};
  file.result.type = msl::TypeId::Int32;
  ExpectNear({0}, {1, 3, 5});
}

TEST_F(MsliteOperator, ScatterNdStartsFromZeros) {
  file.SetOperator(Operator::ScatterNd);
  file.operands = {Integers({2, 0}), Floats({2}), Integers({3})};
  file.operands[0].dims = {2, 1};
  ExpectNear({8, 9}, {9, 0, 8});
}

TEST_F(MsliteOperator, ScatterElementsHasItsIndicesBeforeItsUpdates) {
  file.SetOperator(Operator::ScatterElements);
  file.operands = {Floats({3}), Integers({1}), Floats({1}, {7})};
  ExpectNear({1, 2, 3}, {1, 7, 3});
}

TEST_F(MsliteOperator, ChangeOfSignednessMovesBy128WhateverTheParameters) {
  file.SetOperator(Operator::QuantDTypeCast, msl::CreateQuantDTypeCast(b, 37, 32));
  file.operands = {{msl::TypeId::UInt8, {3}, {}, {{0.5, 3}}}};
  file.result = {msl::TypeId::Int8, {3}, {}, {{0.5, 3}}};
  EXPECT_THAT(file.Run({0, 128, 255}), ElementsAre(-128, 0, 127));
}

TEST_F(MsliteOperator, QuantizingTakesTiesAwayFromZero) {
  file.SetOperator(Operator::QuantDTypeCast, msl::CreateQuantDTypeCast(b, 43, 32));
  file.operands = {Floats({4})};
  file.result = {msl::TypeId::Int8, {4}, {}, {{1, 0}}};
  EXPECT_THAT(file.Run({0.5, 1.5, 2.5, -0.5}), ElementsAre(1, 2, 3, -1));
}

}  // namespace
}  // namespace lockstep::mslite_test
