// IF, WHILE and the recurrent layers, in models that are built by hand.
#include <cmath>

#include "tests/converters/nnapi/support.h"

namespace lockstep::nnapi {
namespace {

using enum OperandCode;
using testing::FloatNear;

void Finish(const TestModel& model, const OperandIndices& inputs, const OperandIndices& outputs) {
  EXPECT_OK(model.Identify(inputs, outputs));
  EXPECT_OK(ANeuralNetworksModel_finish(model.get()));
}

uint32_t Refer(TestModel& model, const TestModel& other) {
  const uint32_t index = model.Operand(kModel);
  EXPECT_OK(ANeuralNetworksModel_setOperandValueFromModel(model.get(), static_cast<int32_t>(index),
                                                          other.get()));
  return index;
}

TestModel Unary(OperationCode code, uint32_t size = 1) {
  TestModel model;
  const OperandIndices x = {model.Tensor({size})};
  const OperandIndices y = {model.Tensor({size})};
  EXPECT_OK(model.Operation(code, x, y));
  Finish(model, x, y);
  return model;
}

template <class... Inputs>
float Result(const Handle<ANeuralNetworksCompilation>& compilation, const Inputs&... inputs) {
  const TestExecution execution(compilation);
  int32_t k = 0;
  const auto set = [&](const auto& input) { EXPECT_OK(execution.Input(k++, input)); };
  (set(inputs), ...);
  Floats y(1);
  EXPECT_OK(execution.Output(0, y));
  EXPECT_OK(execution.Compute());
  return y[0];
}

TEST(NnapiControlFlow, IfTakesEitherBranchInOneCompilation) {
  TestModel model;
  const uint32_t condition = model.Operand(kTensorBool8, {1});
  const uint32_t x = model.Tensor({1});
  const uint32_t y = model.Tensor({1});
  const uint32_t negates = Refer(model, Unary(OperationCode::kNeg));
  const uint32_t floors = Refer(model, Unary(OperationCode::kFloor));
  const uint32_t too_wide = Refer(model, Unary(OperationCode::kFloor, 2));
  EXPECT_CODE(model.Operation(OperationCode::kIf, {condition, negates, too_wide, x}, {y}),
              kBadData);
  EXPECT_CODE(model.Operation(OperationCode::kIf, {condition, negates, floors, x, x}, {y}),
              kBadData);
  EXPECT_OK(model.Operation(OperationCode::kIf, {condition, negates, floors, x}, {y}));
  const auto compilation = model.Compile({condition, x}, {y});
  EXPECT_EQ(Result(compilation, std::vector<uint8_t>{1}, Floats{2.5}), -2.5);
  EXPECT_EQ(Result(compilation, std::vector<uint8_t>{0}, Floats{2.5}), 2);
}

// The product is given back, only the body changes the counter, and the limit stays.
TEST(NnapiControlFlow, WhileComputesAFactorial) {
  TestModel condition;
  TestModel body;
  TestModel model;
  const OperandIndices values = {0, 1, 2};
  for (TestModel* each : {&condition, &body, &model}) {
    for (size_t k = 0; k < values.size(); ++k) each->Tensor({1});
  }
  const uint32_t goes_on = condition.Operand(kTensorBool8, {1});
  EXPECT_OK(condition.Operation(OperationCode::kLess, {1, 2}, {goes_on}));
  Finish(condition, values, {goes_on});
  const uint32_t product = body.Tensor({1});
  const uint32_t counter = body.Tensor({1});
  const uint32_t one = body.Constant(kTensorFloat32, {1}, Floats{1});
  EXPECT_OK(body.Operation(OperationCode::kAdd, {1, one, body.Int(0)}, {counter}));
  EXPECT_OK(body.Operation(OperationCode::kMul, {0, counter, body.Int(0)}, {product}));
  Finish(body, values, {product, counter});

  const uint32_t y = model.Tensor({1});
  const uint32_t tests = Refer(model, condition);
  const uint32_t repeats = Refer(model, body);
  EXPECT_CODE(model.Operation(OperationCode::kWhile, {repeats, tests, 0, 1, 2}, {y}), kBadData);
  EXPECT_OK(model.Operation(OperationCode::kWhile, {tests, repeats, 0, 1, 2}, {y}));
  const auto compilation = model.Compile(values, {y});
  EXPECT_EQ(Result(compilation, Floats{1}, Floats{0}, Floats{5}), 120);
  EXPECT_EQ(Result(compilation, Floats{7}, Floats{0}, Floats{0}), 7);
}

TEST(NnapiRecurrent, TheGatesOfAnLstmAreInputForgetCellAndOutput) {
  TestModel model;
  const auto number = [&](float value, const Dimensions& dimensions) {
    return model.Constant(kTensorFloat32, dimensions, Floats{value});
  };
  const uint32_t omitted = model.Tensor({0});
  EXPECT_OK(
      ANeuralNetworksModel_setOperandValue(model.get(), static_cast<int32_t>(omitted), nullptr, 0));
  const uint32_t no_limit = model.Constant(kFloat32, {}, Floats{0});
  OperandIndices inputs = {model.Tensor({1, 1, 1})};
  for (float weight : {1.0F, 2.0F, 3.0F, 4.0F, 0.0F, 0.0F, 0.0F, 0.0F})
    inputs.push_back(number(weight, {1, 1}));
  inputs.insert(inputs.end(), 3, omitted);
  inputs.insert(inputs.end(), 4, number(0, {1}));
  inputs.append_range(OperandIndices{omitted, omitted, number(0, {1, 1}), number(-1, {1, 1}),
                                     model.Int(4), no_limit, no_limit, model.Flag(1)});
  inputs.insert(inputs.end(), 4, omitted);
  const uint32_t y = model.Tensor({1, 1, 1});
  EXPECT_OK(model.Operation(OperationCode::kUnidirectionalSequenceLstm, inputs, {y}));

  const auto sigmoid = [](float x) { return 1 / (1 + std::exp(-x)); };
  const float cell = sigmoid(0.25) * std::tanh(0.75F) - sigmoid(0.5);
  EXPECT_THAT(Result(model.Compile({inputs[0]}, {y}), Floats{0.25}),
              FloatNear(sigmoid(1) * std::tanh(cell), 1e-6));
}

}  // namespace
}  // namespace lockstep::nnapi
