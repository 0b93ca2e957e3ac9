#include <algorithm>

#include "reference/converters/mslite/writer.h"
#include "tests/converters/mslite/model_file.h"

namespace lockstep::mslite_test {
namespace {

using msl::Operator;
using testing::HasSubstr;

class MsliteBadFile : public testing::Test {
 protected:
  MsliteBadFile() {
    file.SetOperator(Operator::Abs);
    file.operands = {Floats({2})};
  }
  void ExpectRefusal(const std::string& text) {
    EXPECT_THAT(Refusal(file.Finish()), HasSubstr(text));
  }

  ModelFile file;
};

Bytes SmallNetwork() {
  GraphBuilder b;
  ValueId x = b.AddInput({DType::kF32, {1, 2, 4, 4}});
  const ValueId weights = b.AddConstant(
      MakeTensor({DType::kI8, {2, 2, 1, 1}, Quantization{{1, 2}, {0, 0}, 0}}, Numbers{1, 2, 3, 4}));
  x = b.Add(Op::kConv, {x, b.Add(Op::kDequantize, {weights})});
  x = b.Add(Op::kConvTranspose, {x, b.Add(Op::kDequantize, {weights})});
  x = b.Add(Op::kMaxPool, {x}, {{Attr::kKernel, Ints{2, 2}}});
  x = b.Add(Op::kSlice, {x}, {{Attr::kStarts, Ints(4)}, {Attr::kSizes, Ints{1, 2, 2, 2}}});
  x = b.Add(Op::kReshape, {x}, {{Attr::kShape, Ints{2, 4}}});
  const auto pieces = b.AddNode(Op::kSplit, {x}, {{Attr::kAxis, 1}, {Attr::kSizes, Ints{1, 3}}});
  return WriteMindSporeLite(std::move(b).Build(pieces)).bytes;
}

TEST(MsliteDamage, EveryTruncationIsNamed) {
  const Bytes whole = SmallNetwork();
  // The last bytes may be padding.
  for (size_t size = 0; size + 8 < whole.size(); ++size) {
    const Bytes part(whole.begin(), whole.begin() + size);
    ASSERT_THAT(Refusal(part), HasSubstr("truncated or corrupt")) << size;
  }
}

// Anything but an Error would escape from Refusal.
TEST(MsliteDamage, AnyChangedByteGivesAModelOrOneLine) {
  const Bytes whole = SmallNetwork();
  int refused = 0;
  for (size_t at = 0; at < whole.size(); ++at) {
    for (std::byte flip : {std::byte{0x01}, std::byte{0x40}, std::byte{0xFF}}) {
      Bytes damaged = whole;
      damaged[at] ^= flip;
      const std::string message = Refusal(damaged);
      ASSERT_FALSE(message.contains('\n')) << message;
      refused += message.empty() ? 0 : 1;
    }
  }
  EXPECT_GT(refused, std::ssize(whole));
}

TEST(MsliteDamage, TextIsNoModel) {
  EXPECT_THAT(Refusal(std::as_bytes(std::span("This is not a model of any kind."))),
              HasSubstr("no MSL2 or MSL1 identifier"));
}

TEST_F(MsliteBadFile, ListsEverythingUnsupportedAtOnce) {
  file.operators = {std::to_underlying(Operator::NonZero), std::to_underlying(Operator::Abs),
                    std::to_underlying(Operator::Switch), 250};
  file.operands.push_back({msl::TypeId::String, {1}});
  file.operands.push_back({msl::TypeId{45}, {1}});
  file.operands.push_back({msl::TypeId::Int8, {1}, {0}, {}, msl::Compression::FSE});
  ExpectRefusal(
      "unsupported: NonZero, Switch, data type 45, operator 250, string tensors, weights with "
      "compression 3 (FSE)");
}

TEST_F(MsliteBadFile, IndexOutOfRange) {
  file.input_indices = {0xFFFFFFFF};
  ExpectRefusal("refers to tensor 4294967295, but has only 2");
}

TEST_F(MsliteBadFile, TooManyInputs) {
  file.input_indices = {0, 0};
  ExpectRefusal("node 0 (Abs): it has 2 inputs, and takes at most 1");
}

TEST_F(MsliteBadFile, NodeThatReadsItsOwnResult) {
  file.input_indices = {1};
  ExpectRefusal("tensor 1 is used before anything gives it a value");
}

TEST_F(MsliteBadFile, NodeThatWritesAnInput) {
  file.output_indices = {0};
  ExpectRefusal("tensor 0 is given a value twice");
}

TEST_F(MsliteBadFile, OutputThatNothingComputes) {
  file.operators = {};
  ExpectRefusal("nothing gives a value to the output");
}

TEST_F(MsliteBadFile, NoInputs) {
  file.operands = {Floats({1}, {1})};
  ExpectRefusal("lacks inputs or outputs");
}

TEST_F(MsliteBadFile, DeclaredShapeThatIsNotTheInferredOne) {
  file.result.dims = {3};
  ExpectRefusal("to be f32 [3], but it comes out as f32[2]");
}

TEST_F(MsliteBadFile, OpenInputWithNoShapeGiven) {
  file.operands[0].dims = {-1, 2};
  ExpectRefusal("--shape");
}

TEST_F(MsliteBadFile, FusedActivationThatNoKernelHas) {
  file.SetOperator(Operator::AddFusion, msl::CreateFused(file.builder, msl::ActivationType::Tanh));
  file.input_indices = {0, 0};
  ExpectRefusal("the activation 10 cannot be fused");
}

}  // namespace
}  // namespace lockstep::mslite_test
