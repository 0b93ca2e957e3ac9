// Recurrent layers, unrolled. The integer kernels are followed in f32, with a rounding wherever
// they have one.
#include <cmath>

#include "runtime_under_test/converters/common/recurrent.h"
#include "runtime_under_test/converters/tflite/rules.h"

namespace lockstep::runtime::tflite {
namespace {

// The inputs of one layer, or of one of its directions.
class Operands final : public LayerInputs {
 public:
  explicit Operands(const Call& call) : call_(call), to_(call.to) {}
  Operands(const Call& call, const auto& options)
      : call_(call),
        to_(call.to),
        asymmetric_(options.asymmetric_quantize_inputs()),
        activation_(options.activation()) {}

  bool Has(size_t k) const override { return call_.Has(k); }
  bool IsInteger() const { return to_.IsQuantized(call_.In(0)); }
  Term Real(size_t k) const override {
    return {to_, Cast(to_, RealValue(to_, call_.In(k)), DType::kF32)};
  }

  // Float data beside quantised weights is rounded to 8 bits.
  Term Times(Term x, size_t weights) const override {
    const bool is_hybrid = !IsInteger() && to_.IsQuantized(call_.In(weights));
    const auto [entry, is_new] = transposed_.try_emplace(weights);
    if (is_new) {
      const ValueId matrix = is_hybrid ? call_.HybridWeights(weights) : Real(weights).id;
      entry->second = Transpose(to_, call_.OfRank(matrix, 2), {1, 0});
    }
    return x.With(
        to_.Add(Op::kMatMul, {x.id, entry->second},
                {{Attr::kDynamicRange, is_hybrid}, {Attr::kAsymmetric, is_hybrid && asymmetric_}}));
  }

  // As the variable tensor k holds it.
  ValueId Stored(Term x, size_t k) const {
    const TensorType type = to_.TypeOf(call_.In(k));
    return Represented(to_, x.id, {type.dtype, std::nullopt, type.quantization});
  }
  Term Rounded(Term x, size_t k) const override { return x.With(RealValue(to_, Stored(x, k))); }

  Term FixedPoint(Term x, int fraction_bits) const override {
    if (!IsInteger()) return x;
    const Quantization steps = {{std::ldexp(1.0F, -fraction_bits)}, {0}};
    return x.With(RealValue(to_, Represented(to_, x.id, {DType::kI16, std::nullopt, steps})));
  }

  Term Activated(Term x) const override {
    return activation_ == wire::Activation::TANH ? Apply(Op::kTanh, x)
                                                 : x.With(call_.Activate(x.id, activation_));
  }

  void Update(size_t k, Term state) const {
    call_.updates[k] = Reshape(to_, Stored(state, k), to_.ShapeOf(call_.In(k)));
  }

 private:
  const Call& call_;
  Importer& to_;
  bool asymmetric_ = false;
  wire::Activation activation_ = wire::Activation::NONE;
  mutable std::map<size_t, ValueId> transposed_;
};

ValueId Lstm(const Call& call, const auto& options, LstmPlaces places, StepOrder order) {
  const Operands in(call, options);
  if (in.IsInteger() &&
      (!IsPlainLstm(in, places) || flatbuffers::VectorLength(call.op.intermediates()) > 5)) {
    Fail("unsupported: a quantised LSTM with peepholes, a projection, layer norms or 8-bit gates");
  }
  const auto [y, h, c] =
      UnrolledLstm(in, places, {options.cell_clip(), options.projection_clip()}, order);
  in.Update(places.states, h);
  in.Update(places.states + 1, c);
  return call.Represent(y.id);
}

constexpr LstmPlaces kOnlyDirection = {1, 18, 20};

Values LstmCell(const Call& call) {
  const auto& options = call.Options<wire::LstmOptions>();
  if (options.is_basic()) Fail("unsupported: the kernel type BASIC");
  return {Lstm(call, options, kOnlyDirection, {true})};
}

Values SequenceLstm(const Call& call) {
  const auto& options = call.Options<wire::SequenceLstmOptions>();
  if (options.is_diagonal()) Fail("unsupported: diagonal recurrent weights");
  return {Lstm(call, options, kOnlyDirection, {options.time_major()})};
}

Values BothWays(const Call& call, const Values& both, bool merges, size_t auxiliary) {
  if (call.Has(auxiliary)) Fail("unsupported: an auxiliary input");
  return merges ? Values{call.to.Add(Op::kConcat, both, {{Attr::kAxis, 2}})} : both;
}

Values BidirectionalLstm(const Call& call) {
  const auto& options = call.Options<wire::BidirectionalLstmOptions>();
  return BothWays(call,
                  {Lstm(call, options, {1, 35}, {options.time_major()}),
                   Lstm(call, options, {18, 37}, {options.time_major(), true})},
                  options.merge_outputs(), 39);
}

ValueId Rnn(const Call& call, const auto& options, size_t first, StepOrder order) {
  const Operands in(call, options);
  const auto [y, h] = UnrolledRnn(in, first, order);
  in.Update(first + 3, h);
  return y.id;
}

Values RnnCell(const Call& call) {
  return {Rnn(call, call.Options<wire::RnnOptions>(), 1, {true})};
}

Values SequenceRnn(const Call& call) {
  const auto& options = call.Options<wire::SequenceRnnOptions>();
  return {Rnn(call, options, 1, {options.time_major()})};
}

Values BidirectionalRnn(const Call& call) {
  const auto& options = call.Options<wire::BidirectionalRnnOptions>();
  return BothWays(call,
                  {Rnn(call, options, 1, {options.time_major()}),
                   Rnn(call, options, 5, {options.time_major(), true})},
                  options.merge_outputs(), 9);
}

// Each filter keeps its last few results, and weighs those. The integer kernel applies no
// activation.
Values Svdf(const Call& call) {
  enum : uint8_t { kFeatures = 1, kTimes, kBias, kState };
  Importer& to = call.to;
  const auto& options = call.Options<wire::SvdfOptions>();
  const Operands in(call, options);
  const Shape shape = to.ShapeOf(call.OfRank(call.In(kTimes), 2));
  const Term newest =
      in.Rounded(in.Times(in.Real(0), kFeatures), kState).Reshaped({-1, shape[0], 1});
  const ValueId older =
      SliceAxis(to, in.Real(kState).Reshaped({-1, shape[0], shape[1]}).id, 2, {1});
  const Term state = newest.With(to.Add(Op::kConcat, {older, newest.id}, {{Attr::kAxis, 2}}));
  in.Update(kState, state);
  if (options.rank() < 1) Fail("its rank is {}", options.rank());
  Term y =
      Reduce(Op::kReduceSum,
             (state * in.Real(kTimes)).Reshaped({state.shape()[0], -1, options.rank() * shape[1]}),
             {2}, false);
  if (call.Has(kBias)) {
    // The integer kernel counts the bias in the steps of its products.
    const auto scale_of = [&](size_t k) {
      return to.TypeOf(call.In(k)).quantization.value().scales[0];
    };
    const bool is_integer =
        in.IsInteger() && to.IsQuantized(call.In(kTimes)) && to.IsQuantized(call.In(kState));
    y = y + (is_integer ? y.With(call.Plain(kBias)).As(DType::kF32) *
                              double{scale_of(kTimes) * scale_of(kState)}
                        : in.Real(kBias));
  }
  return {call.Represent(in.IsInteger() ? y.id : in.Activated(y).id)};
}

// Circle's, which is Keras's with its gates in the order z, r, n.
Values Gru(const Call& call) {
  Importer& to = call.to;
  const auto& options = call.Options<wire::GruOptions>();
  const Operands in(call);
  const auto gates = [&](Term data, size_t weights) {
    const Term sums = in.Times(data, weights);
    const Values parts =
        SplitEvenly(to, in.Has(weights + 1) ? (sums + in.Real(weights + 1)).id : sums.id, 1, 3);
    return std::array{data.With(parts[0]), data.With(parts[1]), data.With(parts[2])};
  };
  Term h = in.Real(5);
  const Term y = Unrolled(in.Real(0), {options.time_major()}, [&](Term x) {
    const auto [x_z, x_r, x_n] = gates(x, 1);
    const auto [h_z, h_r, h_n] = gates(h, 3);
    const Term z = Apply(Op::kSigmoid, x_z + h_z);
    return h = z * h + (1 - z) * Apply(Op::kTanh, x_n + Apply(Op::kSigmoid, x_r + h_r) * h_n);
  });
  return {options.return_sequences() ? y.id : Unsqueeze(to, h.id, {1})};
}

}  // namespace

std::span<const Rule> RecurrentRules() {
  using enum Code;
  constexpr DTypeSet kF32 = {DType::kF32};
  constexpr DTypeSet kF32OrI8 = {DType::kF32, DType::kI8};
  static constexpr auto kRules = std::to_array<Rule>({
      {LSTM, {5, 24}, kF32OrI8, LstmCell},
      {UNIDIRECTIONAL_SEQUENCE_LSTM, {20, 24}, kF32OrI8, SequenceLstm},
      {BIDIRECTIONAL_SEQUENCE_LSTM, {48}, kF32, BidirectionalLstm, Outputs::kManyAlike},
      {RNN, {5}, kF32, RnnCell},
      {UNIDIRECTIONAL_SEQUENCE_RNN, {5}, kF32, SequenceRnn},
      {BIDIRECTIONAL_SEQUENCE_RNN, {12}, kF32, BidirectionalRnn, Outputs::kManyAlike},
      {SVDF, {5}, kF32OrI8, Svdf},
      {GRU, {6}, kF32, Gru},
  });
  return kRules;
}

}  // namespace lockstep::runtime::tflite
