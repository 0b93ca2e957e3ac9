#include <gmock/gmock.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "runtime_under_test/plan/executable.h"
#include "runtime_under_test/plan/passes.h"
#include "specs/types/scalars.h"
#include "tests/runtime_under_test/planning.h"

namespace {
std::atomic<int64_t> allocations = 0;
}

void* operator new(size_t size) {
  ++allocations;
  return std::malloc(size);
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t /*size*/) noexcept { std::free(block); }

namespace lockstep::runtime {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST_F(Planning, RemovesOnlyStepsThatNoOutputNeeds) {
  const ValueId x = Input({4});
  Add(Op::kExp, {Add(Op::kAbs, {x})});
  const std::vector<ValueId> halves =
      builder().AddNode(Op::kSplit, {x}, {{Attr::kAxis, 0}, {Attr::kSizes, Ints{2, 2}}});
  EXPECT_EQ(Steps({halves[1]}), "split");
}

TEST_F(Planning, RemovesViews) {
  ValueId x = Add(Op::kReshape, {Input({6})}, {{Attr::kShape, Ints{2, 1, 3}}});
  x = Add(Op::kTranspose, {x}, {{Attr::kPermutation, Ints{1, 0, 2}}});
  x = Add(Op::kCast, {x}, {{Attr::kTo, DType::kF32}});
  x = Add(Op::kSlice, {x}, {{Attr::kStarts, Ints{0, 0, 0}}, {Attr::kSizes, Ints{1, 2, 3}}});
  x = Add(Op::kPad, {x, Constant({})}, {{Attr::kPads, Ints(6, 0)}});
  x = Add(Op::kConcat, {x, Input({1, 0, 3})}, {{Attr::kAxis, 1}});
  x = Add(Op::kBroadcast, {x}, {{Attr::kShape, Ints{1, 1, 2, 3}}});
  EXPECT_EQ(Steps({x, Add(Op::kNeg, {x})}), "neg");
}

TEST_F(Planning, KeepsWhatOnlyLooksLikeAView) {
  const ValueId x = Input({3, 3});
  EXPECT_EQ(Steps({Add(Op::kTranspose, {x}, {{Attr::kPermutation, Ints{1, 0}}})}), "transpose");
  EXPECT_EQ(
      Steps({Add(
          Op::kSlice, {x},
          {{Attr::kStarts, Ints{2, 0}}, {Attr::kSizes, Ints{3, 3}}, {Attr::kSteps, Ints{-1, 1}}})}),
      "slice");
  const ValueId half = Add(Op::kCast, {x}, {{Attr::kTo, DType::kF16}});
  EXPECT_EQ(Steps({Add(Op::kCast, {half}, {{Attr::kTo, DType::kF32}})}), "cast cast");
}

TEST_F(Planning, QuantisationSurvivesMovement) {
  UseDType(DType::kI4);
  const ValueId q =
      Add(Op::kReinterpret, {Input({3, 5})}, {{Attr::kQuantization, Quantization{{0.5}, {1}}}});
  EXPECT_EQ(Steps({q, Add(Op::kTranspose, {q}, {{Attr::kPermutation, Ints{1, 0}}})}), "transpose");
}

TEST_F(Planning, FoldsChainsOfConstants) {
  const ValueId folded = Add(Op::kNeg, {Add(Op::kMul, {Constant({3}), Constant({2, 1})})});
  EXPECT_EQ(Steps({folded, Add(Op::kSub, {Input({3}), folded})}), "sub");
}

TEST_F(Planning, FusesBiasAndActivation) {
  for (DType dtype : kFloats.Members()) {
    UseDType(dtype);
    const ValueId product = MatMul();
    const ValueId late_bias = Add(Op::kNeg, {Input({1, 4})});
    EXPECT_EQ(Steps({Add(Op::kRelu, {Add(Op::kAdd, {late_bias, product})})}),
              "neg matmul+add+relu");
    const ValueId biased = Add(Op::kAdd, {Conv(), Constant({4, 1})});
    EXPECT_EQ(Steps({Add(Op::kClamp, {biased, Constant({}), Constant({1})})}),
              "conv+add+add+clamp");
    EXPECT_EQ(Steps({Add(Op::kLeakyRelu, {MatMul()}, {{Attr::kAlpha, 0.25}})}),
              "matmul+leaky_relu");
  }
}

TEST_F(Planning, FusesCurvesAndSlopesPerChannel) {
  for (Op op : {Op::kElu, Op::kHardSigmoid, Op::kHardSwish, Op::kSoftplus}) {
    EXPECT_EQ(Steps({Add(op, {MatMul()})}), StrFormat("matmul+{}", op));
  }
  const ValueId spread = Add(Op::kConvTranspose, {Input({1, 2, 3}), Constant({4, 2, 2})});
  EXPECT_EQ(Steps({Add(Op::kPrelu, {spread, Input({4, 1})})}), "conv_transpose+prelu");
  EXPECT_EQ(Steps({Add(Op::kPrelu, {spread, Input({4})})}), "conv_transpose prelu");
}

TEST_F(Planning, FusesAResidual) {
  EXPECT_EQ(Steps({Add(Op::kRelu, {Add(Op::kAdd, {Input({4, 4}), MatMul()})})}), "matmul+add+relu");
  EXPECT_EQ(Steps({Add(Op::kAdd, {MatMul(), MatMul()})}), "matmul matmul+add");
  EXPECT_EQ(Steps({Add(Op::kAdd, {Conv(), Input({1, 4, 4})})}), "conv+add add");
}

TEST_F(Planning, FoldsABatchNormWithConstantParameters) {
  const ValueId variance = Add(Op::kAbs, {Constant({4})});
  const ValueId ones = builder().AddConstant(MakeTensor<double>({DType::kF32, {4}}, {1, 2, 3, 4}));
  const auto norm = [&](ValueId spread) {
    return Add(Op::kBatchNorm, {Conv(), Constant({4}), Constant({4}), Constant({4}), spread});
  };
  EXPECT_EQ(Steps({Add(Op::kRelu, {norm(ones)})}), "conv+add+mul+add+relu");
  EXPECT_EQ(Steps({norm(variance)}), "conv+add batch_norm");
}

TEST_F(Planning, CancelsTransposesAcrossStepsThatTakeAnyOrder) {
  const auto turned = [&](ValueId x, const Ints& permutation) {
    return Add(Op::kTranspose, {x}, {{Attr::kPermutation, permutation}});
  };
  ValueId x = Add(Op::kMul, {turned(Input({2, 3, 4}), {2, 0, 1}), Constant({2, 1})});
  x = Add(Op::kPad, {x, Constant({})}, {{Attr::kPads, Ints{1, 0, 2, 0, 3, 0}}});
  x = Add(Op::kSlice, {x}, {{Attr::kStarts, Ints{1, 0, 2}}, {Attr::kSizes, Ints{4, 5, 3}}});
  x = Add(Op::kCumSum, {Add(Op::kConcat, {x, x}, {{Attr::kAxis, 2}})}, {{Attr::kAxis, 0}});
  EXPECT_EQ(Steps({turned(x, {1, 2, 0})}), "mul pad slice concat cumsum");
  EXPECT_EQ(Steps({turned(Add(Op::kReduceMax, {x}, {{Attr::kAxes, Ints{1}}}), {1, 0})}),
            "mul pad slice concat cumsum reduce_max");
}

TEST_F(Planning, DoesNotTransposeACacheToSuitOneNewRow) {
  const auto appended = [&](int64_t rows) {
    const ValueId row =
        Add(Op::kTranspose, {Input({rows, 3, 4})}, {{Attr::kPermutation, Ints{1, 0, 2}}});
    return Steps({Add(Op::kConcat, {Input({3, 9, 4}), row}, {{Attr::kAxis, 1}})});
  };
  EXPECT_EQ(appended(1), "concat");
  EXPECT_EQ(appended(2), "transpose concat");
}

TEST_F(Planning, TransposesTwoShapesOfOneSlotApart) {
  const ValueId x = Input({1, 3, 4, 1});
  const ValueId view = Add(Op::kTranspose, {x}, {{Attr::kPermutation, Ints{0, 3, 1, 2}}});
  const ValueId first = Add(Op::kConv, {view, Input({4, 1, 2, 1})});
  EXPECT_EQ(Steps({first, Add(Op::kConv, {x, Input({4, 3, 1, 1})})}),
            "conv transpose conv transpose transpose");
}

TEST_F(Planning, TransposesSquaresWithEveryRemainder) {
  for (int64_t rows : {4, 5, 16, 19}) {
    for (int64_t columns : {3, 4, 7, 34}) {
      EXPECT_TRUE(Conforms(Op::kTranspose, {values().AnyBits(DType::kI32, {rows, 2, columns})},
                           {{Attr::kPermutation, Ints{2, 1, 0}}}));
    }
  }
}

TEST_F(Planning, KeepsChannelsLastFromOneConvToTheNext) {
  const ValueId first = Add(Op::kConv, {Input({1, 3, 6, 7}), Constant({4, 3, 2, 2})});
  const ValueId pooled = Add(Op::kMaxPool, {first}, {{Attr::kKernel, Ints{2, 3}}});
  const ValueId second = Add(Op::kConv, {pooled, Constant({4, 4, 1, 1})});
  const ValueId sum = Add(Op::kAdd, {pooled, second});
  EXPECT_EQ(
      Steps({Add(Op::kAvgPool, {sum}, {{Attr::kKernel, Ints{2, 2}}, {Attr::kPads, Ints(4, 1)}})}),
      "transpose conv max_pool conv+add avg_pool transpose");
}

TEST_F(Planning, FusesOnlyClampsIntoAQuantisedProduct) {
  UseDType(DType::kI8);
  const Attributes own = {{Attr::kQuantization, Quantization{{0.5}, {-2}}}};
  const Attributes other = {{Attr::kQuantization, Quantization{{0.25}, {-2}}}};
  const auto constant = [&](const Shape& shape) {
    return Add(Op::kReinterpret, {Constant(shape)}, own);
  };
  const ValueId y =
      Add(Op::kMatMul, {Add(Op::kReinterpret, {Input({9, 3})}, other), constant({3, 4})}, own);
  EXPECT_EQ(Steps({Add(Op::kRelu, {y}, own)}), "matmul+relu");
  EXPECT_EQ(Steps({Add(Op::kClamp, {y, constant({}), constant({})})}), "matmul+clamp");
  EXPECT_EQ(Steps({Add(Op::kRelu, {y}, other)}), "matmul relu");
  EXPECT_EQ(Steps({Add(Op::kRelu, {Add(Op::kReinterpret, {y})})}), "matmul relu");
  EXPECT_EQ(Steps({Add(Op::kTanh, {y}, own)}), "matmul tanh");
  EXPECT_EQ(Steps({Add(Op::kAdd, {y, constant({4})}, own)}), "matmul add");
}

TEST_F(Planning, DoesNotFuseWhatOnlyLooksLikeABias) {
  EXPECT_EQ(Steps({Add(Op::kAdd, {MatMul(), Constant({4, 1})})}), "matmul add");
  EXPECT_EQ(Steps({Add(Op::kAdd, {MatMul(), Constant({1, 1, 4})})}), "matmul add");
  EXPECT_EQ(Steps({Add(Op::kAdd, {Conv(), Constant({4})})}), "conv+add add");
  const ValueId reshaped = Add(Op::kReshape, {MatMul()}, {{Attr::kShape, Ints{8, 2}}});
  EXPECT_EQ(Steps({Add(Op::kAdd, {reshaped, Constant({2})})}), "matmul add");
}

TEST_F(Planning, DoesNotFuseWhatOnlyLooksLikeAnActivation) {
  EXPECT_EQ(Steps({Add(Op::kClamp, {MatMul(), Constant({4, 1}), Constant({})})}), "matmul clamp");
  EXPECT_EQ(Steps({Add(Op::kClamp, {Constant({}), MatMul(), Constant({})})}), "matmul clamp");
}

TEST_F(Planning, DoesNotFuseSumsThatAreReadElsewhere) {
  const ValueId product = MatMul();
  EXPECT_EQ(Steps({Add(Op::kRelu, {product}), product}), "matmul relu");
  EXPECT_EQ(Steps({Add(Op::kAdd, {product, product})}), "matmul add");
}

TEST_F(Planning, PacksConstantWeightsAndKeepsThemForOtherReaders) {
  const ValueId x = Input({3, 3});
  const ValueId weights = Constant({3, 3});
  const std::vector outputs = {Add(Op::kMatMul, {x, weights}), Add(Op::kMatMul, {weights, x})};
  EXPECT_EQ(Steps(outputs), "matmul matmul");
  const Plan plan(CaseOf(outputs).graph);
  EXPECT_TRUE(plan.executable().program().steps[0].operation.packed_weights);
  EXPECT_FALSE(plan.executable().program().steps[1].operation.packed_weights);
}

TEST_F(Planning, AChainRunsInOneBufferOrTwo) {
  ValueId in_place = Input({16, 16});
  ValueId moved = in_place;
  for (int i = 0; i < 5; ++i) {
    in_place = Add(Op::kAdd, {in_place, in_place});
    moved = Add(Op::kCumSum, {moved}, {{Attr::kAxis, 0}});
  }
  EXPECT_EQ(ArenaBytes({in_place}), 1024);
  EXPECT_EQ(ArenaBytes({moved}), 2 * 1024);
  EXPECT_EQ(ArenaBytes({in_place}, {.disabled_passes = {"reuse_buffers"}}), 5 * 1024);
  EXPECT_TRUE(Conforms(CaseOf({in_place, moved})));
}

TEST_F(Planning, NeverOverwritesWhatIsStillToBeRead) {
  const ValueId x = Add(Op::kNeg, {Input({40})});
  const ValueId view = Add(Op::kReshape, {x}, {{Attr::kShape, Ints{40, 1}}});
  const ValueId stretched = Add(Op::kSub, {Add(Op::kAbs, {x}), view});
  const ValueId widened = Add(Op::kCast, {stretched}, {{Attr::kTo, DType::kF64}});
  EXPECT_EQ(Steps({widened, Add(Op::kRelu, {widened})}), "neg abs sub cast relu");
}

TEST_F(Planning, OutputsMayBeInputsConstantsOrRepeated) {
  const ValueId x = Input({3});
  const ValueId y = Add(Op::kNeg, {x});
  EXPECT_EQ(Steps({y, x, Constant({2}), y, Input({0})}), "neg");
}

TEST_F(Planning, RunsAgainAfterItsGraphIsGone) {
  const ValueId y =
      Add(Op::kSoftmax, {Add(Op::kAdd, {MatMul(), Constant({4})})}, {{Attr::kAxis, 1}});
  Plan plan(CaseOf({y}).graph);
  const std::vector<Tensor> inputs = CaseOf({y}).inputs;
  const std::vector<Tensor> first = plan.Run(inputs);
  EXPECT_NE(plan.Run(std::vector{Tensor(inputs[0].type())}), first);
  EXPECT_EQ(plan.Run(inputs), first);
}

TEST_F(Planning, RunsIntoEarlierOutputsWithoutAllocating) {
  const ValueId image = Add(Op::kConv, {Input({1, 3, 20, 20}), Constant({4, 3, 2, 2})});
  const Case test = CaseOf({Add(Op::kSoftmax, {image}, {{Attr::kAxis, 1}}), MatMul(), Conv()});
  std::vector<Tensor> outputs = Plan(test.graph).Run(test.inputs);
  Plan plan(test.graph, {.threads = 2});
  const int64_t before = allocations;
  EXPECT_GT(before, 0);
  plan.Run(test.inputs, outputs);
  EXPECT_EQ(allocations, before);
}

TEST_F(Planning, RefusesUnknownNamesAndWrongInputs) {
  const Graph graph = CaseOf({Input({3})}).graph;
  EXPECT_THAT([&] { Plan(graph, {.instruction_set = "mmx"}); },
              ThrowsMessage<Error>(HasSubstr("\"mmx\"; this CPU has " + InstructionSets()[0])));
  EXPECT_THAT([&] { Plan(graph, {.disabled_passes = {"fuse"}}); },
              ThrowsMessage<Error>(HasSubstr("\"fuse\"; the passes are remove_dead_steps, ")));
  EXPECT_THAT([&] { Plan(graph).Run({}); }, ThrowsMessage<Error>(HasSubstr("takes 1 inputs")));
  EXPECT_THAT([&] { Plan(graph).Run(std::vector{Tensor({DType::kF32, {2}})}); },
              ThrowsMessage<Error>(HasSubstr("should be f32[3]")));
}

TEST_F(Planning, ASubstitutedPassAndKernelTakeEffect) {
  const ValueId x = builder().Input(MakeTensor<double>({DType::kF32, {2, 1}}, {-2, 3}));
  const ValueId ten = builder().AddConstant(MakeTensor<double>({DType::kF32, {1, 1}}, {10}));
  const Case test = CaseOf({Add(Op::kRelu, {Add(Op::kMatMul, {x, ten})})});
  const auto run = [&](const Pipeline& pipeline, const Options& options = {}) {
    return ReadScalars<double>(Plan(test.graph, options, pipeline).Run(test.inputs)[0]);
  };

  Pipeline forgetful = StandardPipeline();
  std::ranges::find(forgetful.passes, "fuse_activation", &Pass::name)->run =
      [](Program& program, const Backend& backend) {
        FuseActivation(program, backend);
        program.steps[0].operation.epilogue.clear();
      };
  EXPECT_THAT(run(forgetful), ElementsAre(-20, 30));
  EXPECT_THAT(run(forgetful, {.disabled_passes = {"fuse_activation"}}), ElementsAre(0, 30));

  Pipeline confused = StandardPipeline();
  confused.select_kernel = [](Operation operation, const InstructionSet& isa) {
    for (FusedOp& fused : operation.epilogue) fused.op = Op::kAbs;
    return SelectKernel(operation, isa);
  };
  EXPECT_THAT(run(confused), ElementsAre(20, 30));
  EXPECT_THAT(run(StandardPipeline()), ElementsAre(0, 30));
}

TEST_F(Planning, EachPlanUsesTheInstructionSetThatItNames) {
  const Graph graph = CaseOf({MatMul()}).graph;
  std::vector<std::string> used;
  Pipeline recording = StandardPipeline();
  recording.select_kernel = [&](const Operation& operation, const InstructionSet& isa) {
    used.push_back(isa.name);
    return SelectKernel(operation, isa);
  };
  for (const std::string& name : InstructionSets()) Plan(graph, {name}, recording);
  EXPECT_EQ(used, InstructionSets());
  EXPECT_EQ(std::ranges::adjacent_find(used), used.end()) << "a name is listed twice";
}

}  // namespace
}  // namespace lockstep::runtime
