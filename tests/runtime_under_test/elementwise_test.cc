// The element-wise operators and casts, taken from the operator table so that none is left out.
#include <cmath>
#include <limits>

#include "specs/types/scalars.h"
#include "tests/runtime_under_test/support.h"

namespace lockstep::runtime {
namespace {

using enum DType;

int Arity(Form form) {
  if (form == Form::kUnary || form == Form::kPredicate || form == Form::kComplexPart) return 1;
  if (form == Form::kBinary || form == Form::kComparison || form == Form::kComplex) return 2;
  return form == Form::kTernary || form == Form::kWhere ? 3 : 0;
}

// Calls visit(op, dtype) for the element-wise operators with that many operands.
template <class Visit>
void ForEachOperator(int arity, Visit visit) {
  for (const OpSpec& spec : OpTable()) {
    if (Arity(spec.form) != arity) continue;
    for (DType dtype : spec.dtypes.Members()) visit(spec.op, dtype);
  }
}

std::vector<Tensor> Operands(Values& values, Op op, DType dtype, const std::vector<Shape>& shapes) {
  std::vector<Tensor> operands;
  operands.reserve(shapes.size());
  for (const Shape& shape : shapes) {
    operands.push_back(values.AnyBits(operands.size() < DataOperand(op) ? kBool : dtype, shape));
  }
  return operands;
}

Tensor Extremes(DType dtype) {
  std::vector<Scalar> scalars = {0, 1};
  if (kFloats.contains(dtype)) {
    const FloatFormat format = FormatOf(dtype);
    for (double x :
         {0.0, 0.5, 1.0, 2.0, 3.0, format.min_subnormal, format.max, HUGE_VAL, std::nan("")}) {
      scalars.insert(scalars.end(), {x, -x});
    }
  } else {
    const auto highest = static_cast<Scalar>(HighestInteger(dtype));
    scalars.insert(scalars.end(), {static_cast<Scalar>(LowestInteger(dtype)), highest - 1, highest,
                                   std::ceil(highest / 2)});
    if (kSigned.contains(dtype)) scalars.push_back(-1);
  }
  return MakeTensor({dtype, {std::ssize(scalars)}}, scalars);
}

TEST(Elementwise, UnaryOperatorsHoldOnTellingValues) {
  for (DType dtype : kAllDTypes.Members()) {
    const Tensor x = TellingValues(dtype);
    ForEachOperator(1, [&](Op op, DType admitted) {
      if (admitted == dtype) {
        EXPECT_TRUE(Conforms(op, {x}));
      }
    });
    if (!kFloats.contains(dtype)) continue;
    EXPECT_TRUE(Conforms(Op::kGelu, {x}, {{Attr::kApproximation, Approximation::kTanh}}));
    for (Op op : {Op::kLeakyRelu, Op::kElu, Op::kHardSigmoid}) {
      EXPECT_TRUE(Conforms(op, {x}, {{Attr::kAlpha, -1.7}}));
    }
  }
}

TEST(Elementwise, FunctionsHoldOverTheWholeRange) {
  Values values;
  for (DType dtype : {kF32, kF64}) {
    std::vector<Tensor> samples = {values.AnyBits(dtype, {4000})};
    for (double limit : {1.5, 7.0, 110.0, 760.0, 1e4, 2e6}) {
      samples.push_back(values.Uniform(dtype, {4000}, -limit, limit));
    }
    for (const Tensor& x : samples) {
      ForEachOperator(1, [&](Op op, DType admitted) {
        if (admitted != dtype || SpecOf(op).ulps == 0) return;
        EXPECT_TRUE(Conforms(op, {x}));
      });
      EXPECT_TRUE(Conforms(Op::kGelu, {x}, {{Attr::kApproximation, Approximation::kTanh}}));
    }
  }
}

TEST(Elementwise, EveryCombinationOfExtremesHolds) {
  ForEachOperator(2, [](Op op, DType dtype) {
    const Tensor x = Extremes(dtype);
    EXPECT_TRUE(Conforms(op, {x, Reshaped(x, {x.shape()[0], 1})}));
  });
  for (DType dtype : SpecOf(Op::kClamp).dtypes.Members()) {
    const Tensor x = Extremes(dtype);
    const int64_t n = x.shape()[0];
    EXPECT_TRUE(Conforms(Op::kClamp, {x, Reshaped(x, {n, 1}), Reshaped(x, {n, 1, 1})}));
  }
}

// Products that are rounded leave the remainders nearest to 0 and to the divisor.
TEST(Elementwise, DivisionsAndAnglesHoldNearWholeQuotients) {
  Values values;
  for (DType dtype : {kI16, kI32, kU32, kI64, kF32, kF64}) {
    const bool is_float = kFloats.contains(dtype);
    const double low = kUnsigned.contains(dtype) ? 0 : -1;
    for (double limit : {3.0, 1e3, 1e5, 1e7}) {
      const Tensor b = values.Uniform(dtype, {1000}, 100 * low, 100);
      const Tensor q = values.Uniform(kI32, {1000}, limit * low, limit);
      std::vector<double> products = ReadScalars<double>(b);
      for (size_t i = 0; i < products.size(); ++i) products[i] *= q.As<int32_t>()[i];
      if (!is_float && 100 * limit > static_cast<double>(HighestInteger(dtype))) continue;
      for (const Tensor& a :
           {MakeTensor(b.type(), products), values.Uniform(dtype, {1000}, limit * low, limit)}) {
        for (Op op : {Op::kTruncDiv, Op::kFloorDiv, Op::kFmod, Op::kRemainder, Op::kAtan2}) {
          if (!SpecOf(op).dtypes.contains(dtype)) continue;
          EXPECT_TRUE(Conforms(op, {a, b}));
        }
      }
    }
  }
}

TEST(Elementwise, ShiftsHoldForEveryCount) {
  Values values;
  for (DType dtype : SpecOf(Op::kShiftLeft).dtypes.Members()) {
    const Tensor counts = values.Uniform(dtype, {500}, 0, BitsOf(dtype));
    for (Op op : {Op::kShiftLeft, Op::kShiftRight}) {
      EXPECT_TRUE(Conforms(op, {values.AnyBits(dtype, {500}), counts}));
    }
  }
}

TEST(Elementwise, EveryOperatorBroadcasts) {
  const std::vector<std::vector<Shape>> shape_sets = {
      {{}, {}, {}},
      {{131}, {131}, {131}},
      {{3, 1, 5}, {4, 1}, {5}},
      {{}, {2, 67}, {2, 1}},
      {{2, 0, 3}, {1, 3}, {}},
      {{2, 1, 2, 1, 2, 1, 2, 1}, {2, 1, 2, 1, 2, 1, 2}, {2, 2}},
  };
  Values values;
  for (int arity = 1; arity <= 3; ++arity) {
    ForEachOperator(arity, [&](Op op, DType dtype) {
      for (std::vector<Shape> shapes : shape_sets) {
        shapes.resize(arity);
        EXPECT_TRUE(Conforms(op, Operands(values, op, dtype, shapes)));
      }
    });
  }
}

// All maps share one loop, so one operator for each mix of widths covers its tails.
TEST(Elementwise, EveryLengthUpToThreeVectorsHolds) {
  Values values;
  for (DType dtype : {kU8, kI16, kF16, kF32, kF64}) {
    for (int64_t n = 0; n <= 3 * 512 / BitsOf(dtype); ++n) {
      for (Op op : {Op::kAdd, Op::kLess, Op::kWhere}) {
        EXPECT_TRUE(Conforms(
            op, Operands(values, op, dtype, std::vector<Shape>(Arity(SpecOf(op).form), {n}))));
      }
    }
  }
}

class CastFrom : public testing::TestWithParam<DType> {};

TEST_P(CastFrom, HoldsForEveryTargetAndOverflowRule) {
  const DType from = GetParam();
  Values values;
  for (const Tensor& x :
       {TellingValues(from), values.AnyBits(from, {1027}), values.SmallIntegers(from, {67})}) {
    for (DType to : kAllDTypes.Members()) {
      const auto conforms = [&](Overflow overflow) {
        return Conforms(Op::kCast, {x}, {{Attr::kTo, to}, {Attr::kOverflow, overflow}});
      };
      EXPECT_TRUE(conforms(Overflow::kUnspecified));
      if (!kIntegers.contains(to)) continue;
      EXPECT_TRUE(conforms(Overflow::kSaturate));
      if (HasFloatScalars(from)) continue;
      EXPECT_TRUE(conforms(Overflow::kWrap));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, CastFrom, testing::ValuesIn(kAllDTypes.Members()),
                         [](const auto& test) { return std::string(ToString(test.param)); });

}  // namespace
}  // namespace lockstep::runtime
