// Each direction of a layer is one operator, as TensorFlow's converter writes it. Its states are
// variable tensors, which start at 0.
#include <algorithm>

#include "reference/converters/tflite/emitter.h"
#include "specs/ops/composite.h"

namespace lockstep::tflite {
namespace {

const Tensor* WeightsNamed(const NodeView& v, std::string_view name) {
  const std::optional<size_t> k = FindOperand(v.node.op, v.attributes, name);
  return k ? v.ConstantOf(*k) : nullptr;
}

UnsupportedReason CheckLayer(const NodeView& v) {
  const Attributes& attributes = v.attributes;
  if (attributes.Flag(Attr::kLengths) || attributes.Flag(Attr::kCached) ||
      attributes.Real(Attr::kClip) != 0) {
    return "its recurrent layers take no lengths, first states or limit on their sums";
  }
  if (v.node.op == Op::kLstm && attributes.Chosen<Coupling>(Attr::kCoupling) == Coupling::kForget) {
    return "its LSTM couples only the input gate";
  }
  return std::nullopt;
}

class OneDirection {
 public:
  OneDirection(const Emitter& e, int64_t index)
      : e_(e),
        index_(index),
        batch_(e.x.shape[1]),
        time_major_(!e.Uses(Respelling::kOtherLayout)) {}

  // As the node's results, for this direction alone.
  Tensors Write(bool backwards) const {
    const bool is_lstm = e_.node.op == Op::kLstm;
    Tensors inputs = {Laid(backwards ? Reversed(e_.In(0)) : e_.In(0))};
    Operator op = is_lstm ? Lstm(inputs) : Rnn(inputs);
    Tensors states;
    for (size_t position : op.variables) states.push_back(inputs[position]);
    Shape shape = {e_.x.shape[0], batch_, e_.y.shape[3]};
    if (!time_major_) std::swap(shape[0], shape[1]);
    TensorIndex y = Laid(e_.Add(std::move(op), inputs, e_.y.WithShape(shape)));
    if (backwards) y = Reversed(y);
    Tensors results = {e_.Reshape(y, {e_.x.shape[0], 1, batch_, e_.y.shape[3]})};
    for (TensorIndex state : states) results.push_back(AfterTheLayer(state, y));
    return results;
  }

 private:
  TensorIndex Laid(TensorIndex x) const {
    return time_major_ ? x : e_.model.AddTranspose(x, {1, 0, 2});
  }

  TensorIndex Reversed(TensorIndex x) const {
    return e_.Add({Code::REVERSE_V2}, {x, e_.Integers({0})}, e_.TypeAt(x));
  }

  // Only the order of operators says that a variable is read after it is written, and a delegate
  // may change that order. So the copy takes its batch size from y.
  TensorIndex AfterTheLayer(TensorIndex state, TensorIndex y) const {
    const TensorType type = e_.TypeAt(state);
    const TensorIndex batch = e_.Add({Code::GATHER, OptionsOf(wire::CreateGatherOptions, 0, 0)},
                                     {e_.ShapeOf(y), e_.Integers({1})}, {DType::kI32, {1}});
    const TensorIndex shape =
        e_.Add({Code::CONCATENATION,
                OptionsOf(wire::CreateConcatenationOptions, 0, wire::Activation::NONE)},
               {e_.Integers({1}), batch, e_.Integers({type.shape[1]})}, {DType::kI32, {3}});
    return e_.Add({Code::RESHAPE}, {state, shape}, type.WithShape({1, batch_, type.shape[1]}));
  }

  // This direction's part of an operand, or of one of its gates.
  TensorIndex Part(std::string_view name, std::optional<int64_t> gate) const {
    const std::optional<size_t> k = FindOperand(e_.node.op, e_.attributes, name);
    if (!k) return kNoTensor;
    const TensorType& whole = e_.TypeOf(*k);
    const TensorType type =
        whole.WithShape({whole.shape.begin() + (gate ? 2 : 1), whole.shape.end()});
    const int64_t place = gate ? index_ * whole.shape[1] + *gate : index_;
    if (const Tensor* constant = WeightsNamed(e_, name)) {
      return e_.Constant(
          {type, constant->bytes().subspan(place * type.byte_size(), type.byte_size())});
    }
    Shape rows = type.shape;
    rows.insert(rows.begin(), whole.element_count() / type.element_count());
    return e_.Add({Code::GATHER, OptionsOf(wire::CreateGatherOptions, 0, 0)},
                  {e_.Reshape(e_.In(*k), rows), e_.Int(place)}, type);
  }

  TensorIndex Bias(int64_t gate) const {
    const TensorType type = {DType::kF32, {e_.TypeOf(1).shape[2]}};
    if (!e_.attributes.Flag(Attr::kBiased)) return e_.Constant(Tensor(type));
    return e_.Add({Code::ADD, OptionsOf(wire::CreateAddOptions, wire::Activation::NONE, true)},
                  {Part("bias", gate), Part("recurrent_bias", gate)}, type);
  }

  TensorIndex Variable(int64_t size) const {
    return e_.model.AddLeaf({.type = {DType::kF32, {batch_, size}}});
  }

  Operator Rnn(Tensors& inputs) const {
    inputs.append_range(
        std::array{Part("weights", 0), Part("recurrent", 0), Bias(0), Variable(e_.y.shape[3])});
    const auto activation =
        e_.attributes.Flag(Attr::kRelu) ? wire::Activation::RELU : wire::Activation::TANH;
    return {.code = e_.code,
            .options = OptionsOf(wire::CreateSequenceRnnOptions, time_major_, activation, false),
            .variables = {4}};
  }

  Operator Lstm(Tensors& inputs) const {
    enum : uint8_t { kInput, kOutput, kForget, kCandidate };
    const bool is_coupled = e_.attributes.Chosen<Coupling>(Attr::kCoupling) == Coupling::kInput;
    const auto add = [&](std::initializer_list<int64_t> gates, auto part) {
      for (int64_t gate : gates)
        inputs.push_back(is_coupled && gate == kInput ? kNoTensor : part(gate));
    };
    for (std::string_view name : {"weights", "recurrent"}) {
      add({kInput, kForget, kCandidate, kOutput}, [&](int64_t gate) { return Part(name, gate); });
    }
    add({kInput, kForget, kOutput}, [&](int64_t gate) { return Part("peepholes", gate); });
    add({kInput, kForget, kCandidate, kOutput}, [&](int64_t gate) { return Bias(gate); });
    inputs.append_range(std::array{Part("projection", {}), kNoTensor, Variable(e_.y.shape[3]),
                                   Variable(e_.TypeOf(1).shape[2])});
    // The weights of layer norms.
    if (!e_.Uses(Respelling::kOlderVersion)) inputs.resize(24, kNoTensor);
    return {.code = e_.code,
            .options = OptionsOf(wire::CreateSequenceLstmOptions, wire::Activation::TANH,
                                 e_.attributes.Real(Attr::kCellClip), 0, time_major_, false, false),
            .variables = {18, 19}};
  }

  const Emitter& e_;
  int64_t index_;
  int64_t batch_;
  bool time_major_;
};

Tensors Layer(const Emitter& e) {
  const auto direction = e.attributes.Chosen<Direction>(Attr::kDirection);
  Tensors results = OneDirection(e, 0).Write(direction == Direction::kReverse);
  if (direction != Direction::kBoth) return results;
  const Tensors others = OneDirection(e, 1).Write(true);
  for (size_t k = 0; k < results.size(); ++k) {
    const Options axis =
        OptionsOf(wire::CreateConcatenationOptions, k == 0 ? 1 : 0, wire::Activation::NONE);
    results[k] = e.Add({Code::CONCATENATION, axis}, {results[k], others[k]},
                       e.graph.TypeOf(e.node.results[k]));
  }
  return results;
}

}  // namespace

std::span<const Row> RecurrentLowerings() {
  static constexpr auto kLowerings = std::to_array<Row>({
      {{Op::kRnn}, Code::UNIDIRECTIONAL_SEQUENCE_RNN, Layer, CheckLayer},
      {{Op::kLstm}, Code::UNIDIRECTIONAL_SEQUENCE_LSTM, Layer, CheckLayer},
  });
  return kLowerings;
}

}  // namespace lockstep::tflite
