// Graphs: building, cloning, printing, and their files.
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <cstring>

#include "generators/graphs/generator.h"
#include "generators/random/random.h"
#include "specs/io/case_folder.h"
#include "specs/io/files.h"
#include "specs/io/lsir.h"
#include "specs/ir/graph_text.h"
#include "specs/types/scalars.h"
#include "tests/reports/scratch_folder.h"

namespace lockstep {
namespace {

using enum DType;

// Three elements of high bits: the floats are NaNs with payloads, and the four-bit count is odd.
Tensor AwkwardTensor(const TensorType& type) {
  Bytes bytes(type.byte_size(), type.dtype == kBool ? std::byte{1} : std::byte{0xff});
  if (type.dtype != kBool) bytes.front() = std::byte{0x95};
  return {type, bytes};
}

std::vector<TensorType> EveryKindOfType() {
  std::vector<TensorType> types;
  for (DType dtype : kAllDTypes.Members()) {
    types.push_back({dtype, {3}});
    if (!kIntegers.contains(dtype)) continue;
    types.push_back({dtype, {3}, Quantization{{0.1F}, {BitsOf(dtype) == 2 ? 1 : 7}}});
    types.push_back(
        {dtype, {3}, Quantization{{0.1F, 2, 3}, {0, 1, BitsOf(dtype) == 2 ? 0 : 2}, 0}});
  }
  return types;
}

// Has every kind of attribute, a node with two results, and an input among its outputs.
Graph Example() {
  GraphBuilder builder;
  const ValueId x = builder.AddInput({kF32, {2}}, "café\n");
  const ValueId half = builder.AddConstant(MakeTensor<double>({kF32}, {0.5}));
  const ValueId sum = builder.Add(Op::kAdd, {x, half}, {}, "bias");
  const ValueId leaky = builder.Add(Op::kLeakyRelu, {sum}, {{Attr::kAlpha, 0.25}});
  const auto top = builder.AddNode(Op::kTopK, {leaky},
                                   {{Attr::kAxis, 0}, {Attr::kK, 1}, {Attr::kSmallest, true}});
  const ValueId bytes =
      builder.Add(Op::kCast, {top[0]}, {{Attr::kTo, kU8}, {Attr::kOverflow, Overflow::kSaturate}});
  const ValueId quantized = builder.Add(
      Op::kReinterpret, {bytes}, {{Attr::kQuantization, std::optional(Quantization{{2}, {3}})}});
  const ValueId y =
      builder.Add(Op::kSlice, {quantized}, {{Attr::kStarts, Ints{0}}, {Attr::kSizes, Ints{1}}});
  builder.NameValue(y, "y");
  return std::move(builder).Build({y, top[1], x});
}

TEST(Graph, ClonesAndStoresEveryDTypeExactly) {
  for (const TensorType& type : EveryKindOfType()) {
    SCOPED_TRACE(ToString(type));
    GraphBuilder builder;
    const ValueId id = builder.AddConstant(AwkwardTensor(type), "weights");
    std::optional original = std::move(builder).Build({id});
    const Graph clone = *original;
    const Graph stored = DecodeGraph(EncodeGraph(*original));
    EXPECT_EQ(clone.values()[id].constant->bytes().data(),
              original->values()[id].constant->bytes().data());
    original.reset();
    const Value expected = {"weights", type, AwkwardTensor(type)};
    EXPECT_TRUE(clone.values()[id] == expected);
    EXPECT_TRUE(stored.values()[id] == expected);
  }
}

TEST(Graph, IsUnchangedByARefusedNode) {
  GraphBuilder builder;
  const ValueId x = builder.AddInput({kI32, {2}});
  const Graph before = builder.graph();
  EXPECT_THAT([&] { builder.Add(Op::kExp, {x}); }, FailsWith("node 0 (exp)"));
  EXPECT_THAT([&] { builder.Add(Op::kNeg, {7}); }, FailsWith("operand %7 is not defined"));
  EXPECT_TRUE(builder.graph() == before);
}

TEST(Graph, RefusesWrongOutputsAndInputs) {
  const Graph graph = Example();
  EXPECT_THAT([&] { graph.WithOutputs({}); }, FailsWith("no outputs"));
  EXPECT_THAT([&] { graph.WithOutputs({99}); }, FailsWith("output %99 is not defined"));
  EXPECT_THAT([&] { graph.CheckInputs({}); }, FailsWith("takes 1 inputs, but 0 were given"));
  EXPECT_THAT([&] { graph.CheckInputs(std::vector{Tensor({kF16, {2}})}); },
              FailsWith("input 0 should be f32[2], but is f16[2]"));
  EXPECT_THAT([] { GraphBuilder().AddConstant({{kBool}, Bytes{std::byte{2}}}); },
              FailsWith("the byte 2"));
}

TEST(GraphText, HasALineForEachDefinitionAndLeavesOutDefaults) {
  EXPECT_EQ(ToString(Example()), R"(%0 "café\n": f32[2] = input 0
%1: f32[] = [0.5]
%2: f32[2] = add(%0, %1) "bias"
%3: f32[2] = leaky_relu(%2, alpha=0.25)
%4: f32[1], %5: i64[1] = top_k(%3, axis=0, k=1, smallest=true)
%6: u8[1] = cast(%4, overflow=saturate, to=u8)
%7: u8[1]{scale 2, zero 3} = reinterpret(%6, quantization={scale 2, zero 3})
%8 "y": u8[1]{scale 2, zero 3} = slice(%7, sizes=[1], starts=[0])
return %8, %5, %0
)");
  EXPECT_EQ(ElementsToString(MakeTensor<double>({kC64, {3}}, {1, -2, 3, 4, 5, 6}), 2),
            "[(1, -2), (3, 4), ... 1 more]");
}

TEST(Lsir, KeepsNamesAndEveryKindOfAttribute) {
  EXPECT_TRUE(DecodeGraph(EncodeGraph(Example())) == Example());
}

RC_GTEST_PROP(Lsir, KeepsGeneratedCases, (uint64_t seed)) {
  const Case original = GenerateCase({.seed = seed}, 0).test_case;
  const Case stored = {DecodeGraph(EncodeGraph(original.graph)),
                       DecodeTensors(EncodeTensors(original.inputs))};
  RC_ASSERT(stored == original);
}

// Whether the bytes were refused. If not, they must hold a graph that can be stored again.
bool IsRefused(const Bytes& bytes) {
  std::optional<Graph> graph;
  try {
    graph = DecodeGraph(bytes);
  } catch (const Error& error) {
    EXPECT_FALSE(std::string_view(error.what()).contains('\n')) << error.what();
    return true;
  }
  EXPECT_EQ(ToString(DecodeGraph(EncodeGraph(*graph))), ToString(*graph));
  return false;
}

TEST(Lsir, RefusesEveryTruncationThatLosesAnything) {
  const Bytes whole = EncodeGraph(Example());
  for (auto end = whole.begin(); end != whole.end(); ++end) {
    const Bytes part(whole.begin(), end);
    EXPECT_TRUE(IsRefused(part) || DecodeGraph(part) == Example()) << part.size();
  }
}

TEST(Lsir, GivesAnErrorOrAValidGraphAfterCorruption) {
  constexpr int kGraphs = 40;
  constexpr int kCorruptions = 150;
  Random random(1, 0);
  int refused = 0;
  for (int index = 0; index < kGraphs; ++index) {
    const Bytes whole =
        EncodeGraph(index == 0 ? Example() : GenerateCase({.nodes = 3}, index).test_case.graph);
    for (int trial = 0; trial < kCorruptions; ++trial) {
      Bytes bytes = whole;
      for (int64_t left = random.Between(1, 3); left > 0; --left) {
        const auto value =
            static_cast<std::byte>(random.Pick<uint64_t>({0, 1, 255, random.Bits()}));
        bytes[random.Below(std::ssize(bytes))] = value;
      }
      refused += IsRefused(bytes) ? 1 : 0;
    }
  }
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, kGraphs * kCorruptions);
}

TEST(Lsir, RefusesANewerVersionAndAForeignFile) {
  Bytes bytes = EncodeGraph(Example());
  // From the root table to its vtable, whose first entry says where format_version is.
  const auto read = [&]<class T>(size_t at, T value) {
    std::memcpy(&value, &bytes.at(at), sizeof value);
    return value;
  };
  const uint32_t table = read(0, uint32_t{});
  const uint32_t vtable = table - read(table, int32_t{});
  bytes.at(table + read(vtable + 4, uint16_t{})) = std::byte{kLsirVersion + 1};
  EXPECT_THAT([&] { DecodeGraph(bytes); },
              FailsWith(StrFormat("the format version is {}", kLsirVersion + 1)));
  EXPECT_THAT([] { DecodeGraph(Bytes(64)); }, FailsWith("not a .lsir file"));
}

using Files = InScratchFolder;

TEST_F(Files, AreReplacedWholeAndLeaveNothingBehind) {
  WriteFile(folder / "a", "the old contents");
  WriteFile(folder / "a", "new");
  EXPECT_EQ(ReadTextFile(folder / "a"), "new");
  WriteFile(folder / "a", "");
  EXPECT_TRUE(ReadFile(folder / "a").empty());
  CreateFolder(folder / "b/c");
  EXPECT_THAT([&] { WriteFile(folder / "b", "text"); }, FailsWith("/b\": Is a directory"));
  EXPECT_EQ(std::ranges::distance(std::filesystem::recursive_directory_iterator(folder)), 3);
}

TEST_F(Files, ErrorsNameThePathAndTheCause) {
  WriteFile(folder / "file", "text");
  EXPECT_THAT([&] { ReadFile(folder / "no\nne"); }, FailsWith(R"(no\nne": No such file)"));
  EXPECT_THAT([&] { ReadFile(folder); }, FailsWith("Is a directory"));
  EXPECT_THAT([&] { WriteFile(folder / "x/y", ""); }, FailsWith("x/y\": No such file"));
  EXPECT_THAT([&] { CreateFolder(folder / "file/x"); }, FailsWith("file/x\": Not a directory"));
  EXPECT_THAT([&] { ReadGraphFile(folder / "file"); }, FailsWith("file\": the data is truncated"));
}

TEST_F(Files, ACaseFolderHoldsACase) {
  const Case original = {Example(), {MakeTensor<double>({kF32, {2}}, {-0.0, HUGE_VAL})}};
  WriteCaseFolder(folder / "case", original);
  EXPECT_TRUE(ReadCaseFolder(folder / "case") == original);
  std::filesystem::remove(folder / "case/input_0.npy");
  EXPECT_THAT([&] { ReadCaseFolder(folder / "case"); }, FailsWith("input_0.npy"));
}

}  // namespace
}  // namespace lockstep
