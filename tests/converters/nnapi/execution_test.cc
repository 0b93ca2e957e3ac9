// The rules for executions, bursts and events, and when a compilation plans.
#include <sys/eventfd.h>
#include <unistd.h>

#include <thread>

#include "runtime_under_test/nnapi/reader/compiled_model.h"
#include "runtime_under_test/nnapi/reader/validate.h"
#include "specs/types/scalars.h"
#include "tests/converters/nnapi/support.h"

namespace lockstep::nnapi {
namespace {

using enum OperandCode;
using testing::ElementsAre;

// A negation of two floats that has its buffers.
struct ReadyExecution : TestExecution {
  explicit ReadyExecution(
      const Handle<ANeuralNetworksCompilation>& compilation = CompileNegation({2}))
      : TestExecution(compilation) {
    EXPECT_OK(Input(0, x));
    EXPECT_OK(Output(0, y));
  }

  Floats x = {1, 2};
  Floats y = {0, 0};
};

TEST(NnapiExecution, ArgumentsAreCheckedAndSetOnce) {
  const TestExecution execution(CompileNegation({2}));
  const Floats x = {1, 2};
  const Dimensions other = {3};
  const Dimensions same = {2};
  const ANeuralNetworksOperandType longer = TypeOf(kTensorFloat32, other);
  const ANeuralNetworksOperandType words = TypeOf(kTensorInt32, same);
  EXPECT_CODE(execution.Input(1, x), kBadData);
  EXPECT_CODE(execution.Input(-1, x), kBadData);
  EXPECT_CODE(execution.Input(0, Floats(3)), kBadData);
  EXPECT_CODE(execution.Input(0, Floats(3), &longer), kBadData);
  EXPECT_CODE(execution.Input(0, x, &words), kBadData);
  EXPECT_CODE(ANeuralNetworksExecution_setInput(execution.get(), 0, nullptr, nullptr, 8),
              kUnexpectedNull);
  EXPECT_OK(execution.Input(0, x));
  EXPECT_CODE(execution.Input(0, x), kBadState);
  EXPECT_CODE(ANeuralNetworksExecution_enableInputAndOutputPadding(execution.get(), true),
              kBadState);
  EXPECT_CODE(execution.Compute(), kBadData);
}

TEST(NnapiExecution, PaddedBuffersMayBeLonger) {
  const TestExecution execution(CompileNegation({2}));
  const Floats x = {1, 2, 3};
  Floats y = {9, 9, 9};
  EXPECT_OK(ANeuralNetworksExecution_enableInputAndOutputPadding(execution.get(), true));
  EXPECT_CODE(execution.Input(0, Floats(1)), kBadData);
  EXPECT_OK(execution.Input(0, x));
  EXPECT_OK(execution.Output(0, y));
  EXPECT_OK(execution.Compute());
  EXPECT_THAT(y, ElementsAre(-1, -2, 9));
}

TEST(NnapiExecution, ComputesOnceUnlessItIsReusable) {
  const ReadyExecution once;
  uint32_t rank = 0;
  EXPECT_CODE(ANeuralNetworksExecution_getOutputOperandRank(once.get(), 0, &rank), kBadState);
  EXPECT_OK(once.Compute());
  EXPECT_CODE(once.Compute(), kBadState);
  EXPECT_CODE(ANeuralNetworksExecution_setReusable(once.get(), true), kBadState);
  EXPECT_CODE(ANeuralNetworksExecution_getOutputOperandRank(once.get(), 1, &rank), kBadData);

  ReadyExecution again;
  EXPECT_OK(ANeuralNetworksExecution_setReusable(again.get(), true));
  EXPECT_OK(again.Compute());
  again.x[0] = 5;
  EXPECT_OK(again.Compute());
  EXPECT_THAT(again.y, ElementsAre(-5, -2));
}

TEST(NnapiExecution, UnknownSizesAndRanksAreNeitherEmptyNorScalars) {
  const Floats x = {1, 2, 3, 4, 5, 6};
  const Dimensions shape = {3, 2};
  const ANeuralNetworksOperandType type = TypeOf(kTensorFloat32, shape);
  for (const Dimensions& declared : {Dimensions{0, 2}, Dimensions{}}) {
    const auto compilation = CompileNegation(declared);
    for (size_t room : {5, 6, 7}) {
      const TestExecution execution(compilation);
      Floats y(room);
      EXPECT_CODE(execution.Input(0, Floats(1)), kBadData);
      EXPECT_OK(execution.Input(0, x, &type));
      EXPECT_OK(execution.Output(0, y));
      const ResultCode due = room < 6 ? ResultCode::kOutputInsufficientSize : ResultCode::kNoError;
      EXPECT_EQ(execution.Compute(), std::to_underlying(due));
      Dimensions reported(2);
      EXPECT_EQ(
          ANeuralNetworksExecution_getOutputOperandDimensions(execution.get(), 0, reported.data()),
          std::to_underlying(due));
      EXPECT_EQ(reported, shape);
      EXPECT_EQ(y[4], room < 6 ? 0 : -5);
    }
  }
}

TEST(NnapiExecution, OnlyANamedDeviceIsTimed) {
  EXPECT_CODE(ANeuralNetworksExecution_setMeasureTiming(ReadyExecution().get(), true), kBadData);
  TestModel model;
  const OperandIndices xy = {model.Tensor({2}), model.Tensor({2})};
  EXPECT_OK(model.Operation(OperationCode::kNeg, {xy[0]}, {xy[1]}));
  model.Compile({xy[0]}, {xy[1]});
  ANeuralNetworksDevice* device = nullptr;
  EXPECT_OK(ANeuralNetworks_getDevice(0, &device));
  const auto compilation = client::Create(ANeuralNetworksCompilation_free, [&](auto made) {
    EXPECT_OK(ANeuralNetworksCompilation_createForDevices(model.get(), &device, 1, made));
  });
  EXPECT_OK(ANeuralNetworksCompilation_finish(compilation.get()));
  const ReadyExecution execution(compilation);
  uint64_t duration = 0;
  EXPECT_OK(ANeuralNetworksExecution_setMeasureTiming(execution.get(), true));
  EXPECT_CODE(ANeuralNetworksExecution_getDuration(execution.get(), 0, &duration), kBadState);
  EXPECT_OK(execution.Compute());
  EXPECT_OK(ANeuralNetworksExecution_getDuration(execution.get(), 0, &duration));
  EXPECT_NE(duration, UINT64_MAX);
  EXPECT_CODE(ANeuralNetworksExecution_getDuration(execution.get(), 4, &duration), kBadData);
}

TEST(NnapiExecution, ABurstServesItsOwnCompilation) {
  const auto compilation = CompileNegation({2});
  const auto burst = client::Create(ANeuralNetworksBurst_free, [&](auto made) {
    EXPECT_OK(ANeuralNetworksBurst_create(compilation.get(), made));
  });
  EXPECT_CODE(ANeuralNetworksExecution_burstCompute(ReadyExecution().get(), burst.get()), kBadData);
  for (int run = 0; run < 2; ++run) {
    const ReadyExecution execution(compilation);
    EXPECT_OK(ANeuralNetworksExecution_burstCompute(execution.get(), burst.get()));
    EXPECT_THAT(execution.y, ElementsAre(-1, -2));
  }
}

TEST(NnapiExecution, WaitsForItsDependenciesBeforeItReadsItsInputs) {
  const int fence = eventfd(0, 0);
  const auto signal = client::Create(ANeuralNetworksEvent_free, [&](auto made) {
    EXPECT_OK(ANeuralNetworksEvent_createFromSyncFenceFd(fence, made));
  });
  ReadyExecution execution;
  const auto done = client::Create(ANeuralNetworksEvent_free, [&](auto made) {
    const ANeuralNetworksEvent* dependency = signal.get();
    EXPECT_OK(ANeuralNetworksExecution_startComputeWithDependencies(execution.get(), &dependency, 1,
                                                                    0, made));
  });
  EXPECT_CODE(execution.Compute(), kBadState);
  int copy = 0;
  EXPECT_CODE(ANeuralNetworksEvent_getSyncFenceFd(done.get(), &copy), kBadData);
  EXPECT_EQ(copy, -1);
  EXPECT_OK(ANeuralNetworksEvent_getSyncFenceFd(signal.get(), &copy));
  close(fence);
  execution.x[1] = 7;
  eventfd_write(copy, 1);
  close(copy);
  EXPECT_OK(ANeuralNetworksEvent_wait(done.get()));
  EXPECT_THAT(execution.y, ElementsAre(-1, -7));
}

TEST(NnapiExecution, ThreadsMayShareACompilation) {
  const auto compilation = CompileNegation({0});
  const auto work = [&](uint32_t size) {
    const Dimensions shape = {size};
    const ANeuralNetworksOperandType type = TypeOf(kTensorFloat32, shape);
    const Floats x(size, static_cast<float>(size));
    for (int run = 0; run < 50; ++run) {
      const TestExecution execution(compilation);
      Floats y(size);
      EXPECT_OK(execution.Input(0, x, &type));
      EXPECT_OK(execution.Output(0, y));
      EXPECT_OK(execution.Compute());
      EXPECT_THAT(y, testing::Each(-x[0]));
    }
  };
  const std::jthread other(work, 100);
  work(7);
}

TEST(NnapiCompiledModel, PlansAgainOnlyForAnotherShapeOrParameter) {
  // A gather whose data, axis and indices are all inputs. The axis alone shapes the graph.
  const ModelSpec spec = {
      .operands = {{kTensorFloat32}, {kInt32}, {kTensorInt32, {1}}, {kTensorFloat32}},
      .operations = {{OperationCode::kGather, {0, 1, 2}, {3}}},
      .inputs = {0, 1, 2},
      .outputs = {3}};
  runtime::nnapi::CompiledModel model(
      std::make_shared<runtime::nnapi::FinishedModel>(spec, runtime::nnapi::ValidateModel(spec)));
  using Numbers = std::vector<double>;
  const auto gather = [&](const Numbers& x, double axis, double index) {
    return ReadScalars<double>(model.Run({MakeTensor({DType::kF32, {2, std::ssize(x) / 2}}, x),
                                          MakeTensor({DType::kI32}, Numbers{axis}),
                                          MakeTensor({DType::kI32, {1}}, Numbers{index})})[0]);
  };
  EXPECT_THAT(gather({1, 2, 3, 4}, 0, 0), ElementsAre(1, 2));
  EXPECT_THAT(gather({5, 6, 7, 8}, 0, 1), ElementsAre(7, 8));
  EXPECT_EQ(model.plans_made(), 1);
  EXPECT_THAT(gather({5, 6, 7, 8}, 1, 1), ElementsAre(6, 8));
  EXPECT_THAT(gather({1, 2, 3, 4, 5, 6}, 1, 1), ElementsAre(2, 5));
  EXPECT_THROW(gather({1, 2, 3, 4, 5, 6}, 2, 1), Error);
  EXPECT_THAT(gather({1, 2, 3, 4, 5, 6}, 1, 2), ElementsAre(3, 6));
  EXPECT_EQ(model.plans_made(), 3);
}

}  // namespace
}  // namespace lockstep::nnapi
