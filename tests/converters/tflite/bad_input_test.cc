#include <random>

#include "reference/converters/tflite/writer.h"
#include "tests/converters/tflite/test_file.h"

namespace lockstep::tflite {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using enum DType;

TestFile Rounding(DType from, DType to) {
  TestFile file = {&kCircle};
  file.Add(Code::ROUND, {file.Input({from, {4}})}, {to, {4}});
  return file;
}

// ONE's importer documents one set of dtypes, admits another, and its runtimes run a third.
TEST(TfliteRound, RunsEveryDTypeThatItAdmitsAndNamesThemInARefusal) {
  // Circle has no low-bit dtype.
  for (DType dtype : (kAllDTypes - kLowBit).Members()) {
    const TestFile file = Rounding(dtype, dtype);
    if (kFloats.contains(dtype)) {
      EXPECT_THAT(file.Run({{0.5, 1.5, 2.5, -2.5}}), ElementsAre(0, 2, 2, -2));
    } else if (dtype == kI32 || dtype == kI64) {
      EXPECT_THAT(file.Run({{0, 1, -3, 0x1p30 + 1}}), ElementsAre(0, 1, -3, 0x1p30 + 1));
    } else {
      EXPECT_EQ(file.Refusal(), StrFormat("operator 0 (ROUND): input 0 is {}, which is not one "
                                          "of i32, i64, f16, bf16, f32, f64",
                                          dtype));
    }
  }
}

TEST(TfliteRound, DemandsTheInputsDTypeAndShape) {
  EXPECT_THAT(Rounding(kF32, kI32).Refusal(),
              HasSubstr("output 0 is i32, but an input of f32 gives f32"));
  TestFile file = Rounding(kF32, kF32);
  file.last().tensors[1].type.shape = {2, 2};
  EXPECT_THAT(file.Refusal(), HasSubstr("to be f32 [2, 2], but it comes out as f32[4]"));
}

TEST(TfliteRound, ChecksCountsAndIndicesBeforeItUsesThem) {
  const auto refusal = [](const Indices& inputs, const Indices& outputs) {
    TestFile file = Rounding(kF32, kF32);
    file.last().steps[0] = {Code::ROUND, inputs, outputs};
    return file.Refusal();
  };
  EXPECT_THAT(refusal({}, {1}), HasSubstr("it has 0 inputs, but needs at least 1"));
  EXPECT_THAT(refusal({0, 0}, {1}), HasSubstr("it has 2 inputs, but takes at most 1"));
  EXPECT_THAT(refusal({0}, {}), HasSubstr("it has 0 outputs"));
  EXPECT_THAT(refusal({0}, {1, 1}), HasSubstr("it has 2 outputs"));
  EXPECT_THAT(refusal({-1}, {1}), HasSubstr("input 0 is left out, but is not optional"));
  EXPECT_THAT(refusal({2}, {1}), HasSubstr("corrupt: it refers to tensor 2, but has 2"));
  EXPECT_THAT(refusal({0}, {-1}), HasSubstr("corrupt: it refers to tensor -1"));
  EXPECT_THAT(refusal({1}, {1}), HasSubstr("is read before it has a value"));
}

TEST(TfliteBadInput, OperandsMustShareADType) {
  TestFile file;
  file.Add(Code::ADD, {file.Input({kF32, {1}}), file.Input({kI32, {1}})}, {kF32, {1}});
  EXPECT_EQ(file.Refusal(), "operator 0 (ADD): input 1 is i32, but input 0 is f32");
}

TEST(TfliteBadInput, AllThatIsUnsupportedIsListedAtOnce) {
  TestFile file;
  int32_t x = file.Input({kI8, {1}});
  for (Code code :
       {Code::SKIP_GRAM, Code::CUSTOM, Code::NEG, Code::SKIP_GRAM, static_cast<Code>(999)}) {
    x = file.Add(code, {x}, {kI8, {1}});
  }
  file.last().tensors[0].details_type = wire::Details::Circle;
  EXPECT_EQ(file.Refusal(),
            "unsupported: CUSTOM/Mystery, SKIP_GRAM, operator code 999, quantisation scheme 3");
}

TEST(TfliteBadInput, AConstantMustHaveAllOfItsBytes) {
  TestFile file;
  file.Add(Code::NEG, {file.Constant({kF32, {2}}, {1, 2})}, {kF32, {2}});
  file.last().tensors[0].type.shape = {1 << 30};
  EXPECT_THAT(file.Refusal(), HasSubstr("is f32[1073741824], but has 8 bytes"));
}

TEST(TfliteBadInput, AFusedActivationThatKernelsWouldSkipIsRefused) {
  TestFile file;
  const int32_t x = file.Input({kF32, {1}});
  file.Add(Code::MUL, {x, x}, {kF32, {1}},
           OptionsOf(wire::CreateMulOptions, wire::Activation::TANH));
  EXPECT_THAT(file.Refusal(), HasSubstr("the fused activation TANH is unsupported"));
}

Graph SmallNetwork() {
  GraphBuilder builder;
  const Quantization scale = {{0.5}, {0}};
  const ValueId weights =
      builder.AddConstant(Tensor({kI8, {2, 2, 2, 2}, Quantization{{1, 2}, {0, 0}, 0}}));
  ValueId x = builder.AddInput({kI8, {1, 2, 5, 5}, scale});
  x = builder.Add(Op::kConv, {x, weights}, {{Attr::kQuantization, scale}});
  x = builder.Add(Op::kMaxPool, {x}, {{Attr::kKernel, Ints{2, 2}}});
  x = builder.Add(Op::kResizeLinear, {builder.Add(Op::kDequantize, {x})},
                  {{Attr::kShape, Ints{1, 2, 4, 6}}});
  x = builder.Add(Op::kReshape, {x}, {{Attr::kShape, Ints{4, 12}}});
  x = builder.AddNode(Op::kSplit, {x}, {{Attr::kAxis, 1}, {Attr::kSizes, Ints{5, 7}}})[1];
  x = builder.Add(Op::kReduceSum, {x}, {{Attr::kAxes, Ints{1}}});
  return std::move(builder).Build({x});
}

TEST(TfliteBadInput, TheOtherFormatIsNoSubstitute) {
  EXPECT_THAT([] { ReadAs(kTflite, WriteCircle(SmallNetwork()).bytes); },
              ThrowsMessage<Error>(HasSubstr("not a TFLite file")));
}

TEST(TfliteBadInput, ATruncatedFileIsCalledSo) {
  for (Spelling spelling : {Spelling(), Spelling{Respelling::kOtherStorage}}) {
    const Bytes whole = WriteCircle(SmallNetwork(), spelling).bytes;
    for (size_t size = 0; size < whole.size(); ++size) {
      // A copy, so that a sanitizer sees a read past its end.
      const Bytes part(whole.begin(), whole.begin() + size);
      ASSERT_THAT([&] { ReadAs(kCircle, part); },
                  ThrowsMessage<Error>(HasSubstr("truncated or corrupt")))
          << size;
    }
  }
}

TEST(TfliteBadInput, DamageGivesAGraphOrAnError) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  int refused = 0;
  for (Spelling spelling : {Spelling(), Spelling{Respelling::kComputedShapes}}) {
    const Bytes whole = WriteTflite(SmallNetwork(), spelling).bytes;
    for (size_t trial = 0; trial < 3 * whole.size(); ++trial) {
      Bytes damaged = whole;
      damaged[trial % whole.size()] = static_cast<std::byte>(random());
      try {
        ReadAs(kTflite, damaged);
      } catch (const Error&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace lockstep::tflite
