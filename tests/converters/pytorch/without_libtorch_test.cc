// What the wheel has in LibTorch's place, against LibTorch itself.
#include "harness/formats/without_libtorch/without_libtorch.h"

#include <gmock/gmock.h>

#include <random>

#include "harness/formats/without_libtorch/pickle.h"

namespace lockstep::runtime::pytorch {
namespace {

using namespace std::string_view_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

Bytes Counting(size_t size) {
  Bytes bytes(size);
  for (size_t i = 0; i < size; ++i) bytes[i] = static_cast<std::byte>(i % 61);
  return bytes;
}

Tensor Distinct(const TensorType& type) {
  return type.dtype == DType::kBool ? Tensor(type) : Tensor(type, Counting(type.byte_size()));
}

TEST(WithoutLibTorch, LibTorchLoadsItsModules) {
  for (const auto& [number, dtype] : kScalarTypes) {
    const std::vector<std::pair<std::string, Tensor>> attributes = {
        {"w", Distinct({dtype, {2, 3}})}, {"empty", Distinct({dtype, {3, 0}})}};
    const std::vector<Tensor> constants = {Distinct({dtype})};
    const std::vector<TensorType> inputs = {{dtype, {4, 1}}};
    const Bytes file = WithoutLibTorch().Archive({R"(class Model(Module):
  __parameters__ = []
  __buffers__ = ["w", "empty", ]
  training : bool
  w : Tensor
  empty : Tensor
  def forward(self: __torch__.Model, x: Tensor):
    return (self.w, self.empty, CONSTANTS.c0, x)
)",
                                                  attributes, constants, inputs});
    const Tensor x = Distinct(inputs[0]);
    EXPECT_EQ(LoadLibTorch().Run(file, {&x, 1}),
              (std::vector{attributes[0].second, attributes[1].second, constants[0], x}));
    const Program::Input input = LoadLibTorch().Describe(file).inputs.at(0);
    EXPECT_EQ(input.declared.dtype, dtype);
    EXPECT_EQ(input.usual_shape, inputs[0].shape);
    EXPECT_THAT([&] { WithoutLibTorch().Describe(file); },
                ThrowsMessage<Error>(HasSubstr("torch.export.save")));
  }
}

TEST(WithoutLibTorch, GathersTheSameWeights) {
  // NOLINTNEXTLINE(bugprone-random-generator-seed): the test is to be repeatable.
  std::mt19937 random(1);
  const auto below = [&](int limit) { return static_cast<int64_t>(random() % limit); };
  const Bytes storage = Counting(120);
  int accepted = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    aten::StridedLayout layout = {.dtype = DType::kI16, .offset = below(12) - 1};
    for (int64_t rank = below(6); rank > 0; --rank) {
      const int64_t usual = ElementCount(layout.shape);
      layout.strides.insert(layout.strides.begin(), below(3) == 0 ? below(20) : usual);
      layout.shape.insert(layout.shape.begin(), 1 + below(3));
    }
    const auto weight = [&](const LibTorch& reader) -> std::shared_ptr<const Weight> {
      try {
        return std::get<std::shared_ptr<const Weight>>(reader.WeightIn(storage, layout, "w"));
      } catch (const Error&) {
        return nullptr;
      }
    };
    const auto ours = weight(WithoutLibTorch());
    const auto theirs = weight(LoadLibTorch());
    ASSERT_EQ(ours != nullptr, theirs != nullptr) << trial;
    if (!ours) continue;
    ++accepted;
    EXPECT_EQ(ours->tensor, theirs->tensor) << trial;
    // To take a weight for strided only refuses more models.
    EXPECT_TRUE(ours->dense == theirs->dense || (theirs->dense && layout.shape.size() >= 4))
        << trial;
  }
  EXPECT_THAT(accepted, testing::AllOf(testing::Gt(1000), testing::Lt(1900)));
}

TEST(WithoutLibTorch, RefusesStridesThatOverflow) {
  const aten::StridedLayout layout = {DType::kF32, {5}, {int64_t{1} << 62}};
  EXPECT_THROW(WithoutLibTorch().WeightIn(Counting(64), layout, "w"), Error);
}

// NOLINTNEXTLINE(misc-no-recursion): a list holds numbers.
std::string TextOf(const Datum& datum) {
  std::string text = StrFormat("kind {}", datum.index());
  if (const auto* value = datum.If<bool>()) text += StrFormat(" {}", *value);
  if (const auto* value = datum.If<int64_t>()) text += StrFormat(" {}", *value);
  if (const auto* value = datum.If<double>()) text += StrFormat(" {}", *value);
  if (const auto* value = datum.If<std::string>()) text += *value;
  if (const auto* list = datum.If<List>()) {
    for (const Datum& item : **list) text += TextOf(item);
  }
  return text;
}

TEST(WithoutLibTorch, KnowsTheSameParameters) {
  for (const auto& [kind, overload] :
       std::vector<std::pair<std::string, std::string>>{{"aten::add_", "Tensor"},
                                                        {"aten::conv2d", ""},
                                                        {"aten::conv2d", "padding"},
                                                        {"aten::layer_norm", ""},
                                                        {"aten::max_pool2d", ""},
                                                        {"aten::elu", ""},
                                                        {"aten::randint", ""}}) {
    const auto texts = [&](const LibTorch& source) {
      std::vector<std::string> lines;
      for (const auto& [name, value, is_written] : source.ParametersOf(kind, overload).value())
        lines.push_back(StrFormat("{} {} {}", name, value ? TextOf(*value) : "", is_written));
      return lines;
    };
    EXPECT_EQ(texts(WithoutLibTorch()), texts(LoadLibTorch()));
  }
  EXPECT_FALSE(WithoutLibTorch().ParametersOf("aten::add", "absent"));
}

// As torch.save writes ((a.t(), b), {"a": Parameter(c), "b": 1.5, "c": [2**40, None]}), where a is
// f32[2, 3], b is u16[2] and c is f32[1].
constexpr auto kSaved =
    "\200\2ctorch._utils\n_rebuild_tensor_v2\nq\0((X\7\0\0\0storageq\1ctorch\nFloatStorage\nq\2"
    "X\1\0\0\0000q\3X\3\0\0\0cpuq\4K\6tq\5QK\0K\3K\2\206q\6K\1K\3\206q\7\211ccollections\n"
    "OrderedDict\nq\10)Rq\11tq\12Rq\13ctorch._utils\n_rebuild_tensor_v3\nq\14((h\1ctorch.storage\n"
    "UntypedStorage\nq\15X\1\0\0\0001q\16h\4K\4tq\17QK\0K\2\205q\20K\1\205q\21\211h\10)"
    "Rq\22ctorch\n"
    "uint16\nq\23tq\24Rq\25\206q\26}q\27(X\1\0\0\0aq\30ctorch._utils\n_rebuild_parameter\nq\31h\0(("
    "h\1h\2X\1\0\0\0002q\32h\4K\1tq\33QK\0K\1\205q\34K\1\205q\35\211h\10)Rq\36tq\37Rq \210h\10)Rq!"
    "\207q\"Rq#X\1\0\0\0bq$G?\370\0\0\0\0\0\0X\1\0\0\0cq%]q&(\212\6\0\0\0\0\0\1Neu\206q'."sv;

Records Saved(std::string_view pickle) {
  return {{"data.pkl", Bytes(std::from_range, std::as_bytes(std::span(pickle)))},
          {"data/0", Counting(24)},
          {"data/1", Counting(4)},
          {"data/2", Counting(4)}};
}

TEST(WithoutLibTorch, ReadsSavedTensors) {
  const Datum transposed = LoadLibTorch().WeightIn(Counting(24), {DType::kF32, {3, 2}, {1, 3}}, "");
  EXPECT_EQ(PickledTensors(Saved(kSaved)),
            (std::vector{std::get<std::shared_ptr<const Weight>>(transposed)->tensor,
                         Distinct({DType::kU16, {2}}), Distinct({DType::kF32, {1}})}));
}

TEST(WithoutLibTorch, RefusesDamagedPickles) {
  for (size_t at = 0; at < kSaved.size(); ++at) {
    EXPECT_THROW(PickledTensors(Saved(kSaved.substr(0, at))), Error) << at;
    for (const char byte : "\0\377(tRhe\206"sv) {
      std::string changed(kSaved);
      changed[at] = byte;
      try {
        EXPECT_LE(PickledTensors(Saved(changed)).size(), 6);
      } catch (const Error& error) {
        EXPECT_STRNE(error.what(), "");
      }
    }
  }
  EXPECT_THAT([] { PickledTensors(Saved("]q\0h\0a."sv)); },
              ThrowsMessage<Error>(HasSubstr("nest")));
  EXPECT_THAT([] { PickledTensors(Saved("cbuiltins\nprint\n)R."sv)); },
              ThrowsMessage<Error>(HasSubstr("builtins.print")));
}

}  // namespace
}  // namespace lockstep::runtime::pytorch
