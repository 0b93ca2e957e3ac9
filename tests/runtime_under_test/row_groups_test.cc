#include "tests/runtime_under_test/guarded_kernel.h"
#include "tests/runtime_under_test/planning.h"

namespace lockstep::runtime {
namespace {

class RowGroups : public Planning {
 protected:
  ValueId Floats(const Shape& shape) {
    return builder().Input(values().Uniform(DType::kF32, shape, 1, 2));
  }
  ValueId Mean(ValueId x, int64_t axis) {
    return Add(Op::kReduceMean, {x}, {{Attr::kAxes, Ints{axis}}, {Attr::kKeepDims, true}});
  }

  // Neither the groups nor the threads may change a bit.
  std::string Grouped(std::vector<ValueId> outputs) const {
    const Case test = CaseOf(std::move(outputs));
    EXPECT_TRUE(Conforms(test, {}, {StandardPipeline().passes, GuardedKernel}));
    const std::vector<Tensor> apart =
        Plan(test.graph, {.disabled_passes = {"fuse_rows"}}).Run(test.inputs);
    for (int threads : {1, 3})
      EXPECT_EQ(Plan(test.graph, {.threads = threads}).Run(test.inputs), apart);
    return StepsOf(Plan(test.graph));
  }
};

TEST_F(RowGroups, ANormThatIsWrittenOutIsOneGroup) {
  const ValueId x = Floats({3, 23, 100});
  const ValueId centred = Add(Op::kSub, {x, Mean(x, 2)});
  const ValueId root = Add(Op::kSqrt, {Mean(Add(Op::kMul, {centred, centred}), 2)});
  EXPECT_EQ(Grouped({Add(Op::kMul, {Add(Op::kDiv, {centred, root}), Constant({100})})}),
            "rows(reduce_mean,sub,mul,reduce_mean,sqrt,div,mul)");
}

TEST_F(RowGroups, AttentionIsOneGroupWhateverItsMaskStretchesOver) {
  for (int64_t queries : {1, 5, 110}) {
    const ValueId scores = Add(Op::kMatMul, {Floats({2, 3, queries, 8}), Floats({2, 1, 8, 90})});
    for (const Shape& mask : {Shape{2, 1, 1, 90}, Shape{3, queries, 90}}) {
      const ValueId weights =
          Add(Op::kSoftmax, {Add(Op::kSub, {scores, Floats(mask)})}, {{Attr::kAxis, 3}});
      EXPECT_EQ(Grouped({Add(Op::kMatMul, {weights, Floats({2, 3, 90, 7})})}),
                "rows(matmul,sub,softmax,matmul)");
    }
  }
}

TEST_F(RowGroups, AResultThatIsReadElsewhereEndsAGroup) {
  const ValueId shared = Add(Op::kExp, {Add(Op::kNeg, {Floats({90, 100})})});
  EXPECT_EQ(Grouped({Add(Op::kAbs, {Add(Op::kLog, {shared})}), shared}),
            "rows(neg,exp) rows(log,abs)");
}

TEST_F(RowGroups, AStepThatReadsOtherRowsJoinsNone) {
  const ValueId x = Add(Op::kNeg, {Floats({2, 90, 90})});
  EXPECT_EQ(Grouped({Add(Op::kAbs, {Mean(x, 1)})}), "neg reduce_mean abs");
  EXPECT_EQ(Grouped({Add(Op::kMatMul, {x, x})}), "neg matmul");
  const ValueId longer = Add(Op::kReshape, {x}, {{Attr::kShape, Ints{90, 180}}});
  EXPECT_EQ(Grouped({Add(Op::kAbs, {longer})}), "neg abs");
}

TEST_F(RowGroups, AGroupWorksInPlaceOnlyOnWhatItReadsRowByRow) {
  const auto after_a_step = [&](const Shape& shape) {
    return Add(Op::kCumSum, {Floats(shape)}, {{Attr::kAxis, 0}});
  };
  const ValueId x = after_a_step({64, 128});
  const ValueId in_place = Add(Op::kAdd, {Add(Op::kNeg, {x}), x});
  EXPECT_EQ(Grouped({in_place}), "cumsum rows(neg,add)");
  EXPECT_EQ(ArenaBytes({in_place}), 64 * 128 * 4);
  const ValueId square = after_a_step({2, 100, 100});
  EXPECT_EQ(Grouped({Add(Op::kNeg, {Add(Op::kMatMul, {square, square})})}),
            "cumsum rows(matmul,neg)");
}

}  // namespace
}  // namespace lockstep::runtime
