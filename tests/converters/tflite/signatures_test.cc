#include "runtime_under_test/converters/tflite/reader.h"
#include "tests/converters/tflite/test_file.h"

namespace lockstep::tflite {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TestFile NegatesOrFloors() {
  const TensorType type = {DType::kF32, {1}};
  TestFile file;
  file.Add(Code::NEG, {file.Input(type)}, type);
  file.subgraphs.emplace_back();
  file.Add(Code::FLOOR, {file.Input(type)}, type);
  file.signatures = {"negate", "floor"};
  return file;
}

TEST(TfliteSignatures, TheFirstSubgraphIsReadAndTheOthersAreNamed) {
  EXPECT_THAT(NegatesOrFloors().Run({{2.5}}), ElementsAre(-2.5));
  EXPECT_THAT(NegatesOrFloors().Read().notes, ElementsAre(HasSubstr("\"floor\"")));
}

TEST(TfliteSignatures, AnyCanBeMadeTheFirst) {
  const Bytes file = NegatesOrFloors().Encode();
  EXPECT_EQ(runtime::WithTfliteSignature(file, "negate"), file);
  const Bytes changed = runtime::WithTfliteSignature(file, "floor");
  const runtime::Model model = runtime::ReadTflite(changed);
  EXPECT_THAT(FirstOutput(model.graph, {{2.5}}), ElementsAre(2));
  EXPECT_THAT(model.notes, testing::IsEmpty());
  EXPECT_EQ(runtime::WithTfliteSignature(changed, "floor"), changed);
}

TEST(TfliteSignatures, AnUnknownOneIsRefusedWithTheKeys) {
  EXPECT_THAT([] { runtime::WithTfliteSignature(NegatesOrFloors().Encode(), "round"); },
              testing::ThrowsMessage<Error>(HasSubstr(R"(["negate", "floor"])")));
}

}  // namespace
}  // namespace lockstep::tflite
