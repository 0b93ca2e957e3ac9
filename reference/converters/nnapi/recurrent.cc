// Each direction of a layer is one operation, which takes its first states and gives its last.
#include "reference/converters/nnapi/operators.h"
#include "specs/ops/composite.h"

namespace lockstep::nnapi::client {
namespace {

UnsupportedReason CheckRecurrent(const NodeView& v) {
  const Attributes& attributes = v.attributes;
  if (attributes.Flag(Attr::kLengths) || attributes.Real(Attr::kClip) != 0) {
    return "its recurrent layers take no lengths or limit on their sums";
  }
  if (v.node.op == Op::kRnn) return Unless(attributes.Flag(Attr::kRelu), "its RNN has no tanh");
  if (attributes.Chosen<Coupling>(Attr::kCoupling) == Coupling::kForget) {
    return "its LSTM couples only the input gate";
  }
  return CheckScalars(v, {attributes.Real(Attr::kCellClip)});
}

class LayerDirection {
 public:
  LayerDirection(const Emitter& e, int64_t index)
      : e_(e), index_(index), time_major_(!e.Uses(Respelling::kOtherLayout)) {}

  // As the node's results, for this direction alone.
  Tensors Write(bool backwards) const {
    const bool is_lstm = e_.node.op == Op::kLstm;
    const int64_t batch = e_.x.shape[1];
    Shape sequence = {e_.x.shape[0], batch, e_.y.shape[3]};
    if (!time_major_) std::swap(sequence[0], sequence[1]);
    TensorTypes types = {e_.y.WithShape(sequence), e_.y.WithShape({batch, e_.y.shape[3]})};
    if (is_lstm) types.push_back(e_.y.WithShape({batch, e_.TypeOf(1).shape[2]}));

    Arguments arguments = {Laid(backwards ? Reversed(e_.In(0)) : e_.In(0))};
    arguments.append_range(is_lstm ? LstmArguments(types) : RnnArguments(types));
    Tensors results = e_.EmitMany(is_lstm ? OperationCode::kUnidirectionalSequenceLstm
                                          : OperationCode::kUnidirectionalSequenceRnn,
                                  arguments, types);
    results[0] = backwards ? Reversed(Laid(results[0])) : Laid(results[0]);
    for (size_t k = 0; k < results.size(); ++k) {
      const int64_t axis = k == 0 ? 1 : 0;
      TensorType type = e_.TypeAt(results[k]);
      type.shape.insert(type.shape.begin() + axis, 1);
      results[k] = e_.Emit(OperationCode::kExpandDims, {results[k], Int(axis)}, type);
    }
    return results;
  }

 private:
  static Argument Omitted() { return OperandSpec{.dimensions = {0}, .value = Bytes()}; }

  TensorIndex Laid(TensorIndex x) const {
    return time_major_ ? x : e_.model.AddTranspose(x, {1, 0, 2});
  }

  TensorIndex Reversed(TensorIndex x) const {
    return e_.Emit(OperationCode::kReverse, {x, List({0})}, e_.TypeAt(x));
  }

  // This direction's part of an operand, or of one of its gates.
  Argument Part(std::string_view name, std::optional<int64_t> gate = {}) const {
    const std::optional<size_t> k = FindOperand(e_.node.op, e_.attributes, name);
    if (!k) return Omitted();
    const TensorType& whole = e_.TypeOf(*k);
    const int64_t leading = gate ? 2 : 1;
    const TensorType type = whole.WithShape({whole.shape.begin() + leading, whole.shape.end()});
    if (const Tensor* constant = e_.ConstantOf(*k)) {
      const int64_t place = gate ? index_ * whole.shape[1] + *gate : index_;
      return e_.Constant(
          {type, constant->bytes().subspan(place * type.byte_size(), type.byte_size())});
    }
    Ints begin = {index_, gate.value_or(0)};
    begin.resize(whole.rank());
    Shape sizes = whole.shape;
    std::fill_n(sizes.begin(), leading, 1);
    return e_.Reshaped(e_.Emit(OperationCode::kSlice, {e_.In(*k), List(begin), List(sizes)},
                               whole.WithShape(sizes)),
                       type.shape);
  }

  Argument Bias(int64_t gate) const {
    const TensorType type = e_.y.WithShape({e_.TypeOf(1).shape[2]});
    if (!e_.attributes.Flag(Attr::kBiased)) return e_.Constant(Tensor(type));
    return e_.Emit(OperationCode::kAdd, {Part("bias", gate), Part("recurrent_bias", gate), Int(0)},
                   type);
  }

  Argument FirstState(std::string_view name, const TensorType& type) const {
    if (e_.attributes.Flag(Attr::kCached)) return Part(name);
    return e_.Emit(OperationCode::kFill, {List(type.shape), Real(0, type.dtype)}, type);
  }

  Arguments RnnArguments(const TensorTypes& results) const {
    return {Part("weights", 0),
            Part("recurrent", 0),
            Bias(0),
            FirstState("state", results[1]),
            Int(std::to_underlying(FuseCode::kRelu)),
            Int(time_major_ ? 1 : 0)};
  }

  Arguments LstmArguments(const TensorTypes& results) const {
    enum : uint8_t { kInput, kOutput, kForget, kCandidate };
    constexpr int64_t kTanh = 4;
    constexpr size_t kLayerNorms = 4;
    const bool is_coupled = e_.attributes.Chosen<Coupling>(Attr::kCoupling) == Coupling::kInput;
    Arguments arguments;
    const auto add = [&](std::initializer_list<int64_t> gates, auto part) {
      for (int64_t gate : gates)
        arguments.push_back(is_coupled && gate == kInput ? Omitted() : part(gate));
    };
    for (std::string_view name : {"weights", "recurrent"}) {
      add({kInput, kForget, kCandidate, kOutput}, [&](int64_t gate) { return Part(name, gate); });
    }
    add({kInput, kForget, kOutput}, [&](int64_t gate) { return Part("peepholes", gate); });
    add({kInput, kForget, kCandidate, kOutput}, [&](int64_t gate) { return Bias(gate); });
    arguments.append_range(Arguments{Part("projection"), Omitted(), FirstState("state", results[1]),
                                     FirstState("cell", results[2]), Int(kTanh),
                                     Real(e_.attributes.Real(Attr::kCellClip), e_.x.dtype),
                                     Real(0, e_.x.dtype), Flag(time_major_)});
    arguments.insert(arguments.end(), kLayerNorms, Omitted());
    return arguments;
  }

  const Emitter& e_;
  int64_t index_;
  bool time_major_;
};

Tensors WriteRecurrent(const Emitter& e) {
  const auto direction = e.attributes.Chosen<Direction>(Attr::kDirection);
  Tensors results = LayerDirection(e, 0).Write(direction == Direction::kReverse);
  if (direction != Direction::kBoth) return results;
  const Tensors others = LayerDirection(e, 1).Write(true);
  for (size_t k = 0; k < results.size(); ++k) {
    results[k] = e.Emit(OperationCode::kConcatenation, {results[k], others[k], Int(k == 0 ? 1 : 0)},
                        e.graph.TypeOf(e.node.results[k]));
  }
  return results;
}

}  // namespace

std::span<const Row> RecurrentLowerings() {
  static constexpr auto kLowerings =
      std::to_array<Row>({{{Op::kRnn, Op::kLstm}, {kReals, 3, 4}, WriteRecurrent, CheckRecurrent}});
  return kLowerings;
}

}  // namespace lockstep::nnapi::client
