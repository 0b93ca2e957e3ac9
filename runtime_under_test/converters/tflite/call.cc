#include "runtime_under_test/converters/tflite/call.h"

#include <flatbuffers/flexbuffers.h>

#include <algorithm>
#include <limits>
#include <utility>

namespace lockstep::runtime::tflite {

ValueId Call::In(size_t k) const {
  if (!Has(k)) Fail("input {} is left out, but is not optional", k);
  return *inputs[k];
}

ValueId Call::Stored(size_t k) const {
  const std::optional<Quantization> quantization = to.TypeOf(In(k)).quantization;
  return quantization && quantization->axis ? Plain(k) : Number(k);
}

ValueId Call::StoredLike(size_t k, ValueId first) const {
  return Reinterpret(to, In(k), to.TypeOf(first).quantization);
}

ValueId Call::Number(size_t k) const { return BitsOf(to.DTypeOf(In(k))) > 16 ? Plain(k) : In(k); }

Values Call::Numbers() const {
  Values numbers;
  for (size_t k = 0; k < inputs.size(); ++k) numbers.push_back(Number(k));
  return numbers;
}

ValueId Call::HybridWeights(size_t k) const {
  constexpr DTypeSet kReadAsSigned = {DType::kI4, DType::kI8, DType::kU8};
  TensorType type = to.TypeOf(In(k));
  if (!type.quantization || !kReadAsSigned.contains(type.dtype)) return In(k);
  Ints& zero_points = type.quantization->zero_points;
  if (std::ranges::count(zero_points, 0) < std::ssize(zero_points)) {
    to.Note("Weights for float data have a zero point, which kernels ignore or refuse.");
    std::ranges::fill(zero_points, 0);
  }
  if (type.dtype != DType::kU8) return Reinterpret(to, In(k), type.quantization);
  to.Note("UINT8 weights for float data are read as INT8, as kernels do.");
  type.dtype = DType::kI8;
  if (to.IsConstant(In(k))) return to.Constant(Tensor(type, to.Known(In(k)).bytes()));
  return Reinterpret(to, Cast(to, Plain(k), type.dtype, Overflow::kWrap), type.quantization);
}

Ints Call::List(size_t k) const {
  // The longest lists are those of a split, with an entry for each result.
  const int64_t longest = std::max(4 * kMaxRank, std::ssize(results));
  if (const TensorType type = to.TypeOf(In(k)); type.element_count() > longest) {
    Fail("input {} is {}, where a short list is due", k, type);
  }
  Ints list = to.KnownInts(Plain(k));
  // Slices use the limits of their dtype for "to the end". No other use has room for such numbers.
  for (int64_t& number : list) number = std::clamp(number, -kMaxElements - 1, kMaxElements + 1);
  return list;
}

int64_t Call::Int(size_t k) const {
  const Ints list = List(k);
  if (list.size() != 1) Fail("input {} is {}, where one number is due", k, list);
  return list.front();
}

ValueId Call::OfRank(ValueId x, int64_t lowest, int64_t highest) const {
  const int64_t rank = to.RankOf(x);
  if (rank < lowest || rank > highest) {
    Fail("an input is {}, where rank {} is due", to.TypeOf(x), std::clamp(rank, lowest, highest));
  }
  return x;
}

void Call::ExpectSize(int64_t axis, int64_t size) const {
  const std::optional<Shape>& shape = result().shape;
  if (!shape || axis >= std::ssize(*shape) || (*shape)[axis] == kOpenSize) return;
  if ((*shape)[axis] != size) {
    Fail("the file declares the shape {}, but axis {} comes out as {}", *shape, axis, size);
  }
}

bool Call::CustomFlag(const char* name) const {
  const std::vector<uint8_t> bytes = NumbersIn(op.custom_options());
  if (bytes.empty()) return false;
  if (!flexbuffers::VerifyBuffer(bytes.data(), bytes.size()))
    Fail("its custom options are corrupt");
  return flexbuffers::GetRoot(bytes).AsMap()[name].AsBool();
}

ValueId Call::Compute(Op operation, Values operands, Attributes attributes) const {
  return runtime::Compute(to, operation, std::move(operands), std::move(attributes), result());
}

ValueId Call::Activate(ValueId x, wire::Activation activation) const {
  using enum wire::Activation;
  if (activation == NONE) return x;
  if (activation == RELU) return Clamped(to, x, 0, std::numeric_limits<double>::infinity());
  if (activation == RELU6) return Clamped(to, x, 0, 6);
  if (activation == RELU_N1_TO_1) return Clamped(to, x, -1, 1);
  // The schema names TANH and SIGN_BIT too, but the kernels would silently apply neither.
  Fail("the fused activation {} is unsupported",
       activation == TANH || activation == SIGN_BIT
           ? wire::EnumNameActivation(activation)
           : std::to_string(std::to_underlying(activation)));
}

}  // namespace lockstep::runtime::tflite
