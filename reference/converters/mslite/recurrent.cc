// LSTM and GRU, as the converter writes ONNX's: the gates are rows of one matrix, in ONNX's order.
#include <ranges>

#include "reference/converters/mslite/operators.h"
#include "specs/ops/composite.h"

namespace lockstep::mslite {
namespace {

std::optional<size_t> Named(const NodeView& v, std::string_view name) {
  return FindOperand(v.node.op, v.attributes, name);
}

UnsupportedReason CheckRecurrent(const NodeView& v) {
  for (Attr attr : {Attr::kLengths, Attr::kClip, Attr::kResetsAfter, Attr::kCellClip,
                    Attr::kCoupling, Attr::kPeepholes, Attr::kProjected}) {
    const auto use = std::ranges::find(SpecOf(v.node.op).attributes, attr, &AttributeUse::attr);
    if (use != SpecOf(v.node.op).attributes.end() && v.attributes.At(attr) != *use->default_value) {
      return StrFormat("its recurrent layers have no {}", SpecOf(attr).name);
    }
  }
  for (std::string_view name : {"weights", "recurrent", "bias", "recurrent_bias"}) {
    if (const auto k = Named(v, name); k && !v.ConstantOf(*k)) return "its weights are constants";
  }
  return Unless(v.attributes.Chosen<Direction>(Attr::kDirection) != Direction::kReverse,
                "its recurrent layers run forwards, or both ways");
}

TensorIndex GatesAsRows(const Emitter& e, size_t k) {
  const Shape& shape = e.TypeOf(k).shape;
  return e.Constant(
      {e.TypeOf(k).WithShape({shape[0], shape[1] * shape[2], shape[3]}), e.ConstantOf(k)->bytes()});
}

// For each direction, the bias and then the recurrent one.
TensorIndex BothBiases(const Emitter& e) {
  const Shape& shape = e.TypeOf(1).shape;
  Tensor both({DType::kF32, {shape[0], 2 * shape[1] * shape[2]}});
  if (!e.attributes.Flag(Attr::kBiased)) return e.Constant(both);
  const size_t length = e.TypeOf(3).byte_size() / shape[0];
  auto to = both.bytes().begin();
  for (int64_t direction = 0; direction < shape[0]; ++direction) {
    for (size_t k : {3, 4}) {
      to = std::ranges::copy(e.ConstantOf(k)->bytes().subspan(direction * length, length), to).out;
    }
  }
  return e.Constant(both);
}

Tensors WriteRecurrent(const Emitter& e) {
  const TensorTypes results = e.ResultTypes();
  Tensors inputs = {e.In(0), GatesAsRows(e, 1), GatesAsRows(e, 2), BothBiases(e)};
  for (const auto& [name, type] :
       std::views::zip(std::array{"state", "cell"}, results | std::views::drop(1))) {
    const std::optional<size_t> k = Named(e, name);
    inputs.push_back(k ? e.In(*k) : e.Constant(Tensor(type)));
  }
  const bool both = e.attributes.Chosen<Direction>(Attr::kDirection) == Direction::kBoth;
  if (e.node.op == Op::kGru) {
    return e.AddSeveral({msl::Operator::GRU, msl::CreateGRU(e.file, both)}, inputs, results);
  }
  const auto table =
      msl::CreateLSTM(e.file, both, true, e.x.shape[2], e.y.shape[3], 1, both ? 2 : 1);
  return e.AddSeveral({msl::Operator::LSTM, table}, inputs, results);
}

}  // namespace

std::span<const Row> RecurrentLowerings() {
  static constexpr auto kLowerings =
      std::to_array<Row>({{{Op::kGru, Op::kLstm}, kFloat, WriteRecurrent, CheckRecurrent}});
  return kLowerings;
}

}  // namespace lockstep::mslite
