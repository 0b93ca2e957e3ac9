#include "harness/formats/nnapi_test_vector.h"

#include <cmath>

#include "runtime_under_test/plan/runtime.h"
#include "tests/converters/nnapi/support.h"

namespace lockstep::nnapi {
namespace {

constexpr std::string_view kVector = R"({"operands": [
  {"name": "x", "type": "TENSOR_FLOAT32", "dims": [2], "scale": 0, "zeroPoint": 0,
   "lifetime": "SUBGRAPH_INPUT"},
  {"name": "times", "type": "TENSOR_INT32", "dims": [1], "scale": 0, "zeroPoint": 0,
   "lifetime": "SUBGRAPH_INPUT"},
  {"name": "y", "type": "TENSOR_FLOAT32", "dims": [4], "scale": 0, "zeroPoint": 0,
   "lifetime": "SUBGRAPH_OUTPUT"}],
  "operations": [{"type": "TILE", "inputs": [0, 1], "outputs": [2]}],
  "inputs": [0, 1], "outputs": [2],
  "inputValues": [[1.5, "-inf"], [2]], "expectedOutputs": [[1.5, "-inf", 1.5, "-inf"]]})";

runtime::Model ReadText(std::string_view text) {
  return ReadTestVector(std::as_bytes(std::span(text)), {});
}

TEST(NnapiTestVector, HoldsItsInputsAndWhatTheyGive) {
  const runtime::Model model = ReadText(kVector);
  EXPECT_THAT(model.example_inputs.at(0).As<float>(), testing::ElementsAre(1.5, -INFINITY));
  EXPECT_EQ(runtime::Plan(model.graph).Run(model.example_inputs).at(0), model.stored_outputs.at(0));
}

TEST(NnapiTestVector, IsRefusedWhereverItIsCutOff) {
  for (size_t length = 0; length < kVector.size(); ++length) {
    EXPECT_THAT([&] { ReadText(kVector.substr(0, length)); },
                testing::ThrowsMessage<Error>(testing::HasSubstr("truncated or corrupt")));
  }
}

TEST(NnapiTestVector, DamageIsNamed) {
  const std::vector<std::array<std::string_view, 3>> damages = {
      {"operands", "weights", "no NNAPI test vector"},
      {R"("dims": [2])", R"("dims": {})", "truncated or corrupt"},
      {R"("dims": [2])", R"("dims": [-2])", "-2 is not a value of u32"},
      {R"("dims": [2])", R"("dims": [1000000000])", "but has 2 values"},
      {R"("dims": [2])", R"("dims": [2, 4000000000])", "4 GiB"},
      {"[0, 1]", "[0, 7]", "TILE: there is no operand 7"},
      {"[0, 1]", "[0]", "TILE: it cannot take [TENSOR_FLOAT32] to [TENSOR_FLOAT32]"},
      {"[2]], ", "[3]], ", "operation 0 (TILE): the file declares \"y\" to be f32 [4]"},
      {"[2]], ", "[2.5]], ", "2.5 is not a value of i32"},
      {", [2]], ", "], ", "1 lists of values for 2 operands"},
      {"-inf", "much", "\"much\" is not a number"},
      {R"("TILE")", R"("SVDF"}, {"type": "LSTM"}, {"type": "NEW")", "unsupported: LSTM, NEW, SVDF"},
  };
  for (const auto& [sound, damaged, message] : damages) {
    std::string text(kVector);
    text.replace(text.find(sound), sound.size(), damaged);
    EXPECT_THAT([&] { ReadText(text); },
                testing::ThrowsMessage<Error>(testing::HasSubstr(message)));
  }
}

}  // namespace
}  // namespace lockstep::nnapi
