// Tensors that share their bytes are still values.
#include <gmock/gmock.h>

#include "specs/io/files.h"
#include "specs/io/lsir.h"
#include "specs/types/scalars.h"
#include "tests/reports/scratch_folder.h"

namespace lockstep {
namespace {

const TensorType kRow = {DType::kF32, {3}};

Graph AddingOf(Tensor constant) {
  GraphBuilder builder;
  const ValueId x = builder.AddConstant(std::move(constant));
  const ValueId y = builder.Add(Op::kAdd, {x, x});
  return std::move(builder).Build({y});
}

const std::byte* WeightsOf(const Graph& graph) {
  return graph.values()[0].constant->bytes().data();
}

TEST(SharedTensor, GraphsThatAreDerivedFromOneShareItsWeights) {
  const Graph graph = AddingOf(MakeTensor<double>(kRow, {1, 2, 3}));
  EXPECT_EQ(WeightsOf(graph.WithOutputs({0})), WeightsOf(graph));
  EXPECT_EQ(WeightsOf(Pruned(graph)), WeightsOf(graph));
}

TEST(SharedTensor, WritingToACopyLeavesTheGraphAlone) {
  const Graph graph = AddingOf(MakeTensor<double>(kRow, {1, 2, 3}));
  Tensor copy = *graph.values()[0].constant;
  copy.As<float>()[0] = 9;
  EXPECT_THAT(ReadScalars<double>(copy), testing::ElementsAre(9, 2, 3));
  EXPECT_THAT(ReadScalars<double>(*graph.values()[0].constant), testing::ElementsAre(1, 2, 3));
}

using MappedTensor = InScratchFolder;

TEST_F(MappedTensor, AMappedConstantIsEncodedByItsOffsetAndOutlivesItsFile) {
  const std::filesystem::path file = folder / "weights";
  const TensorType type = {DType::kU8, {100'000}};
  WriteFile(file, std::string(64 + 100'000, '\7'));
  const SharedBytes mapped = MapFile(file);
  std::filesystem::remove(file);
  const Graph graph = AddingOf(Tensor::Sharing(type, mapped.Part(64, 100'000)));

  const Bytes encoded = EncodeGraph(graph, mapped);
  EXPECT_LT(encoded.size(), 1000);
  EXPECT_EQ(WeightsOf(DecodeGraph(encoded, mapped)), mapped.view.data() + 64);
  EXPECT_EQ(DecodeGraph(EncodeGraph(graph)), graph);
  for (const SharedBytes& other : {SharedBytes(), mapped.Part(0, 100'000)}) {
    EXPECT_THAT([&] { DecodeGraph(encoded, other); },
                testing::ThrowsMessage<Error>(testing::HasSubstr("not in the file")));
  }
}

}  // namespace
}  // namespace lockstep
