// Operators with one right answer: integer arithmetic, casts, movement and selection.
#include "tests/reference/encloses.h"

namespace lockstep {
namespace {

using enum Attr;
using enum DType;

Scalar Wrap(Int128 value, DType dtype) {
  const Int128 size = Int128{1} << BitsOf(dtype);
  const Int128 lowest = LowestInteger(dtype);
  return static_cast<Scalar>(((value - lowest) % size + size) % size + lowest);
}

// Around each power of two, as far as the dtype holds them, with its own limits and specials.
Scalars Edges(DType dtype) {
  if (kMinifloats.contains(dtype)) {
    Tensor codes({dtype, {256}});
    for (int i = 0; std::byte& code : codes.bytes()) code = static_cast<std::byte>(i++);
    return ReadScalars(codes);
  }
  const auto range = Interval<Scalar>::Anything(dtype);
  Scalars candidates = {0.5, 0.75, 2.5, 65520, 1e300, 1e-300, kInfinity, kNotANumber};
  for (int exponent : {0, 3, 4, 7, 8, 11, 15, 16, 24, 31, 32, 53, 63, 64}) {
    for (Scalar offset : {-1.0, -0.5, 0.0, 1.0}) {
      candidates.push_back(std::ldexp(1.0L, exponent) + offset);
    }
  }
  // Above a tie of f32 by less than a double can see.
  candidates.push_back(0x1p60L + 0x1p36L + 1);
  Scalars edges;
  for (Scalar size : candidates) {
    for (Scalar x : {size, -size}) {
      if (HasFloatScalars(dtype)) edges.push_back(Precise(x).RoundedTo(ScalarDType(dtype)));
      if (!HasFloatScalars(dtype) && range.Contains(x) && x == std::trunc(x)) edges.push_back(x);
    }
  }
  return edges;
}

TEST(Integers, WrapAndNeverPassThroughADouble) {
  using Function = Int128 (*)(Int128, Int128);
  // clang-format off
  const std::vector<std::pair<Op, Function>> functions = {
    {Op::kNeg, [](Int128 a, Int128) { return -a; }},
    {Op::kAbs, [](Int128 a, Int128) { return a < 0 ? -a : a; }},
    {Op::kSign, [](Int128 a, Int128) { return std::clamp<Int128>(a, -1, 1); }},
    {Op::kRelu, [](Int128 a, Int128) { return std::max<Int128>(a, 0); }},
    {Op::kNot, [](Int128 a, Int128) { return ~a; }},
    {Op::kAdd, [](Int128 a, Int128 b) { return a + b; }},
    {Op::kSub, [](Int128 a, Int128 b) { return a - b; }},
    {Op::kMul, [](Int128 a, Int128 b) { return a * static_cast<int64_t>(b); }},
    {Op::kMaximum, [](Int128 a, Int128 b) { return std::max(a, b); }},
    {Op::kMinimum, [](Int128 a, Int128 b) { return std::min(a, b); }},
    {Op::kAnd, [](Int128 a, Int128 b) { return a & b; }},
    {Op::kOr, [](Int128 a, Int128 b) { return a | b; }},
    {Op::kXor, [](Int128 a, Int128 b) { return a ^ b; }},
    {Op::kEqual, [](Int128 a, Int128 b) { return Int128{a == b}; }},
    {Op::kNotEqual, [](Int128 a, Int128 b) { return Int128{a != b}; }},
    {Op::kLess, [](Int128 a, Int128 b) { return Int128{a < b}; }},
    {Op::kLessEqual, [](Int128 a, Int128 b) { return Int128{a <= b}; }},
    {Op::kGreater, [](Int128 a, Int128 b) { return Int128{a > b}; }},
    {Op::kGreaterEqual, [](Int128 a, Int128 b) { return Int128{a >= b}; }},
  };
  // clang-format on
  for (const auto& [op, function] : functions) {
    for (DType dtype : (SpecOf(op).dtypes & kIntegers).Members()) {
      const Scalars edges = Edges(dtype);
      const int64_t n = std::ssize(edges);
      std::vector operands = {Points(dtype, {n, 1}, edges)};
      if (SpecOf(op).form != Form::kUnary) operands.push_back(Row(dtype, edges));
      const Bounds y = Apply(op, operands);
      const int64_t columns = y.type().shape[1];
      for (int64_t i = 0; i < n * columns; ++i) {
        const Scalar a = edges[i / columns];
        const Scalar b = edges[i % columns];
        const Scalar expected = Wrap(function(a, b), dtype);
        ASSERT_TRUE(y.At(i).IsPoint() && y.At(i).lo == expected)
            << StrFormat("{} {} of {:.0f}, {:.0f}", dtype, op, a, b);
      }
    }
  }
}

TEST(Integers, KeepAllSixtyFourBitsInSumsAndSelections) {
  const Bounds x = Row(kI64, {0x1p53L, 0x1p53L + 1});
  EXPECT_EQ(Text(SumOf(kI64, {0x1p53L, 1})), "9007199254740993");
  EXPECT_EQ(Text(SumOf(kU64, {0x1p64L - 1, 3})), "2");
  EXPECT_EQ(Text(Dot(kI64, {0x1p53L + 1, 1}, {1, 2})), "9007199254740995");
  EXPECT_EQ(Text(Dot(kI64, {0x1p32L + 1, 1}, {0x1p32L + 1, 2})), "8589934595");
  EXPECT_EQ(Text(Apply(Op::kReduceProd, {x}, {{kAxes, Ints{0}}})), "9007199254740992");
  EXPECT_EQ(Text(Apply(Op::kReduceMax, {x}, {{kAxes, Ints{0}}})), "9007199254740993");
  EXPECT_EQ(Text(Apply(Op::kArgMax, {x}, {{kAxis, 0}})), "1");
  EXPECT_EQ(Text(Apply(Op::kGather, {x, Row(kI32, {1})}, {{kAxis, 0}})), "9007199254740993");
  EXPECT_EQ(Text(Apply(Op::kWhere, {Row(kBool, {0, 1}), x, Row(kI64, {7})})),
            "7, 9007199254740993");
  EXPECT_EQ(x.Violations(MakeTensor<Scalar>(x.type(), {0x1p53L, 0x1p53L})), Ints{1});
  EXPECT_EQ(Text(Bounds(x.Representative())), Text(x));
}

Interval<Scalar> ExpectedCast(Scalar real, Scalar imaginary, DType to, Overflow overflow) {
  using Expected = Interval<Scalar>;
  if (to == kBool) return Expected::Of(real != 0 || imaginary != 0 ? 1 : 0);
  if (HasFloatScalars(to)) {
    Expected rounded = Expected::Of(Precise(real).RoundedTo(ScalarDType(to)));
    if (kHalves.contains(to)) rounded.Include(Precise(Precise(real).RoundedTo(kF32)).RoundedTo(to));
    return rounded;
  }
  const Expected range = Expected::Anything(to);
  if (real > range.lo - 1 && real < range.hi + 1) return Expected::Of(std::trunc(real));
  if (overflow == Overflow::kWrap) return Expected::Of(Wrap(real, to));
  if (overflow == Overflow::kUnspecified) return range;
  if (std::isnan(real)) return Expected::Of(0);
  return Expected::Of(real < 0 ? range.lo : range.hi);
}

void ExpectCast(DType from, DType to, Overflow overflow) {
  SCOPED_TRACE(StrFormat("{} to {}, {}", from, to, ToString(Attribute{kOverflow, overflow})));
  const bool complex = kComplexes.contains(from);
  Scalars scalars = Edges(from);
  if (complex) scalars.append_range(Scalars{0, 3});
  const Bounds y = Apply(Op::kCast, {Row(from, scalars)}, {{kTo, to}, {kOverflow, overflow}});
  ASSERT_EQ(y.type().dtype, to);
  for (int64_t i = 0; i < y.type().scalar_count(); ++i) {
    const int64_t at = i / ScalarsPerElement(to) * ScalarsPerElement(from);
    const Scalar imaginary = complex ? scalars[at + 1] : 0;
    const Scalar x = i % ScalarsPerElement(to) == 0 ? scalars[at] : imaginary;
    const Interval<Scalar> actual = y.At(i);
    const Interval<Scalar> expected = ExpectedCast(x, imaginary, to, overflow);
    ASSERT_TRUE(actual.Within(expected) && expected.Within(actual) && actual.nan == expected.nan)
        << StrFormat("{:a} gave {}, not {}", x, ToString(actual, to), ToString(expected, to));
  }
}

TEST(Cast, JoinsEveryPairOfDTypesUnderEachOverflowRule) {
  for (DType from : kAllDTypes.Members()) {
    // clients.onnx_low_bit holds casts to minifloats to ml_dtypes.
    for (DType to : (kAllDTypes - kMinifloats).Members()) {
      ExpectCast(from, to, Overflow::kUnspecified);
      if (!kIntegers.contains(to)) continue;
      ExpectCast(from, to, Overflow::kSaturate);
      if (!HasFloatScalars(from)) ExpectCast(from, to, Overflow::kWrap);
    }
  }
}

struct Example {
  Op op;
  std::vector<Bounds> operands;
  Attributes attributes;
  // Results are parted by semicolons.
  std::string_view results;
};

void ExpectResults(const std::vector<Example>& examples) {
  for (const auto& [op, operands, attributes, expected] : examples) {
    std::string actual;
    for (const Bounds& result : ApplyForAll(op, operands, attributes)) {
      actual += (actual.empty() ? "" : "; ") + Text(result);
    }
    EXPECT_EQ(actual, expected) << ToString(op);
  }
}

// clang-format off
TEST(ByHand, Movement) {
  const Bounds x = Points(kI4, {2, 3}, {1, 2, 3, 4, 5, 6});
  const Bounds z = Row(kC64, {1, 2, 3, 4});
  ExpectResults({
    {Op::kReshape, {x}, {{kShape, Ints{3, 2}}}, "1, 2, 3, 4, 5, 6"},
    {Op::kTranspose, {x}, {{kPermutation, Ints{1, 0}}}, "1, 4, 2, 5, 3, 6"},
    {Op::kTranspose, {Points(kU8, {2, 2, 2}, {0, 1, 2, 3, 4, 5, 6, 7})}, {{kPermutation, Ints{2, 0, 1}}}, "0, 2, 4, 6, 1, 3, 5, 7"},
    {Op::kBroadcast, {Points(kU8, {2, 1}, {1, 2})}, {{kShape, Ints{2, 2, 2}}}, "1, 1, 2, 2, 1, 1, 2, 2"},
    {Op::kSlice, {x}, {{kStarts, Ints{1, 2}}, {kSizes, Ints{2, 2}}, {kSteps, Ints{-1, -2}}}, "6, 4, 3, 1"},
    {Op::kConcat, {x, Points(kI4, {2, 0}, {}), Points(kI4, {2, 1}, {7, -8})}, {{kAxis, 1}}, "1, 2, 3, 7, 4, 5, 6, -8"},
    {Op::kSplit, {x}, {{kAxis, 1}, {kSizes, Ints{1, 0, 2}}}, "1, 4; ; 2, 3, 5, 6"},
    {Op::kPad, {x, Points(kI4, {}, {-1})}, {{kPads, Ints{1, 0, 0, 1}}}, "-1, -1, -1, -1, 1, 2, 3, -1, 4, 5, 6, -1"},
    {Op::kPad, {x}, {{kPads, Ints{0, 2, 0, 1}}, {kMode, PadMode::kReflect}}, "3, 2, 1, 2, 3, 2, 6, 5, 4, 5, 6, 5"},
    {Op::kPad, {x}, {{kPads, Ints{0, 2, 0, 1}}, {kMode, PadMode::kEdge}}, "1, 1, 1, 2, 3, 3, 4, 4, 4, 5, 6, 6"},
    {Op::kGather, {x, Row(kI64, {-1, 0, 3})}, {{kAxis, 1}}, "3, 1, anything, 6, 4, anything"},
    {Op::kPad, {z, Points(kC64, {}, {8, 9})}, {{kPads, Ints{1, 0}}}, "8, 9, 1, 2, 3, 4"},
    {Op::kGather, {z, Row(kI32, {1})}, {{kAxis, 0}}, "3, 4"},
    {Op::kWhere, {Row(kBool, {0, 1}), z, Row(kC64, {8, 9})}, {}, "8, 9, 3, 4"},
    {Op::kReal, {z}, {}, "1, 3"},
    {Op::kImag, {z}, {}, "2, 4"},
    {Op::kComplex, {Row(kF32, {1, 2}), Row(kF32, {9})}, {}, "1, 9, 2, 9"},
  });
}

// In f16, whose rounding hides the error that a mean may make in f32.
TEST(ByHand, Windows) {
  const Bounds image = Points(kF16, {1, 1, 3, 3}, {-1, -2, -3, -4, -5, -6, -7, -8, -9});
  const Bounds line = Points(kF16, {1, 2, 4}, {1, 2, 3, 4, 5, 6, 7, 8});
  const Attribute kernel = {kKernel, Ints{2, 2}};
  const Attribute strides = {kStrides, Ints{2, 2}};
  const Attribute pads = {kPads, Ints{1, 0, 0, 1}};
  ExpectResults({
    {Op::kMaxPool, {image}, {kernel, strides, pads}, "-1, -3, -4, -6"},
    {Op::kAvgPool, {image}, {kernel, strides, pads}, "-1.5, -3, -6, -7.5"},
    {Op::kAvgPool, {image}, {kernel, strides, pads, {kCountPadding, true}}, "-0.75, -0.75, -6, -3.75"},
    {Op::kMaxPool, {line}, {{kKernel, Ints{2}}, {kDilations, Ints{2}}}, "3, 4, 7, 8"},
    {Op::kMaxPool, {Points(kF16, {1, 1, 4}, {1, kNotANumber, 3, 2})}, {{kKernel, Ints{2}}}, "nan, nan, 3"},
    {Op::kConv, {line, Points(kF16, {2, 1, 2}, {1, 10, -1, 2})}, {{kGroups, 2}, {kDilations, Ints{2}}}, "31, 42, 9, 10"},
    {Op::kConv, {line, Points(kF16, {1, 2, 1}, {1, 10}), Row(kF16, {100})}, {{kStrides, Ints{2}}, {kPads, Ints{1, 0}}}, "100, 162, 184"},
  });
}

TEST(ByHand, TiesNaNAndEmptyAxes) {
  const Bounds ties = Row(kF32, {1, 3, 0.0, 3, -0.0});
  const Bounds nans = Row(kF32, {kInfinity, kNotANumber, -1, kNotANumber});
  const Bounds one = Row(kF32, {1});
  ExpectResults({
    {Op::kArgMax, {ties}, {{kAxis, 0}}, "1"},
    {Op::kArgMin, {ties}, {{kAxis, 0}}, "2"},
    {Op::kArgMax, {nans}, {{kAxis, 0}}, "1"},
    {Op::kArgMin, {nans}, {{kAxis, 0}}, "1"},
    {Op::kArgMax, {Ranges(kF32, {{0, 1}, {2, 4}, {3, 3}})}, {{kAxis, 0}}, "[1, 2]"},
    {Op::kTopK, {ties}, {{kAxis, 0}, {kK, 4}}, "3, 3, 1, 0; 1, 3, 0, 2"},
    {Op::kTopK, {nans}, {{kAxis, 0}, {kK, 3}}, "nan, nan, inf; 1, 3, 0"},
    {Op::kTopK, {nans}, {{kAxis, 0}, {kK, 3}, {kSmallest, true}}, "-1, inf, nan; 2, 0, 1"},
    {Op::kReduceMin, {nans}, {{kAxes, Ints{0}}}, "nan"},
    {Op::kRelu, {nans}, {}, "inf, nan, 0, nan"},
    {Op::kSign, {nans}, {}, "1, 0 or nan, -1, 0 or nan"},
    {Op::kIsNan, {nans}, {}, "0, 1, 0, 1"},
    {Op::kNotEqual, {nans, nans}, {}, "0, 1, 0, 1"},
    {Op::kLessEqual, {nans, one}, {}, "0, 0, 1, 0"},
    {Op::kClamp, {nans, Row(kF32, {2}), one}, {}, "1, nan, 1, nan"},
    {Op::kSoftmax, {Row(kF16, {-kInfinity, 5, 5})}, {{kAxis, 0}}, "0, 0.5, 0.5"},
    {Op::kSoftmax, {Row(kF16, {kInfinity, 5})}, {{kAxis, 0}}, "nan, nan"},
    {Op::kReduceSum, {Row(kF32, {})}, {{kAxes, Ints{0}}}, "0"},
    {Op::kReduceMean, {Row(kF32, {})}, {{kAxes, Ints{0}}}, "nan"},
    {Op::kReduceProd, {Row(kF32, {})}, {{kAxes, Ints{0}}}, "1"},
    {Op::kMatMul, {Points(kF32, {1, 0}, {}), Points(kF32, {0, 2}, {})}, {}, "0, 0"},
  });
}
// clang-format on

}  // namespace
}  // namespace lockstep
