// Recurrent layers, unrolled. The integer kernels are followed in f32, with a rounding wherever
// they have one.
#include <algorithm>
#include <cmath>
#include <functional>

#include "runtime_under_test/converters/common/term.h"
#include "runtime_under_test/converters/tflite/rules.h"
#include "specs/types/limits.h"

namespace lockstep::runtime::tflite {
namespace {

// The inputs of one layer, or of one of its directions.
class Operands {
 public:
  Operands(const Call& call, bool asymmetric)
      : call_(call), to_(call.to), asymmetric_(asymmetric) {}

  bool Has(size_t k) const { return call_.Has(k); }
  bool IsInteger() const { return to_.IsQuantized(call_.In(0)); }
  Term Real(size_t k) const { return {to_, Cast(to_, RealValue(to_, call_.In(k)), DType::kF32)}; }

  // x times the transposed weights. Float data beside quantised weights is rounded to 8 bits.
  Term Times(Term x, size_t weights) const {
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
  Term Rounded(Term x, size_t k) const { return x.With(RealValue(to_, Stored(x, k))); }

  // In an integer kernel, to 16 bits of which so many are the fraction.
  Term FixedPoint(Term x, int fraction_bits) const {
    if (!IsInteger()) return x;
    const Quantization steps = {{std::ldexp(1.0F, -fraction_bits)}, {0}};
    return x.With(RealValue(to_, Represented(to_, x.id, {DType::kI16, std::nullopt, steps})));
  }

  Term Activated(Term x, wire::Activation activation) const {
    return activation == wire::Activation::TANH ? Apply(Op::kTanh, x)
                                                : x.With(call_.Activate(x.id, activation));
  }

  void Update(size_t k, Term state) const {
    call_.updates[k] = Reshape(to_, Stored(state, k), to_.ShapeOf(call_.In(k)));
  }

 private:
  const Call& call_;
  Importer& to_;
  bool asymmetric_;
  mutable std::map<size_t, ValueId> transposed_;
};

struct Order {
  bool time_major;
  bool backwards = false;
};

// `step` takes each [batch, features] of the data, and gives that of the result. Data of rank 2 is
// one step.
Term Unrolled(const Call& call, Term x, Order order, const std::function<Term(Term)>& step) {
  Importer& to = call.to;
  if (to.RankOf(call.OfRank(x.id, 2, 3)) == 2) return step(x);
  const int64_t axis = order.time_major ? 0 : 1;
  CheckNodeCount(x.shape()[axis]);
  Values steps = Unstack(to, x.id, axis);
  for (size_t i = 0; i < steps.size(); ++i) {
    ValueId& at = steps[order.backwards ? steps.size() - 1 - i : i];
    at = step(x.With(at)).id;
  }
  return x.With(Stack(to, steps, axis));
}

Term Within(Term x, double limit) { return limit > 0 ? Clamp(x, -limit, limit) : x; }

class Lstm {
 public:
  // Where its inputs are. The gates are in the order i, f, g, o.
  struct Places {
    size_t weights;
    size_t states;
    std::optional<size_t> norms;
  };

  Lstm(const Call& call, const auto& options, Places places)
      : call_(call),
        in_(call, options.asymmetric_quantize_inputs()),
        at_(places),
        activation_(options.activation()),
        cell_clip_(options.cell_clip()),
        projection_clip_(options.projection_clip()),
        h_(in_.Real(places.states)),
        c_(in_.Real(places.states + 1)) {
    const bool has_more =
        in_.Has(Peephole(kForget)) || in_.Has(at_.weights + kProjection) || HasNorms();
    if (in_.IsInteger() && (has_more || flatbuffers::VectorLength(call.op.intermediates()) > 5)) {
      Fail(
          "unsupported: a quantised LSTM with peepholes, a projection, layer norms or 8-bit gates");
    }
  }

  ValueId Read(Order order) {
    const Term y = Unrolled(call_, in_.Real(0), order, [&](Term x) { return Step(x); });
    in_.Update(at_.states, h_);
    in_.Update(at_.states + 1, c_);
    return call_.Represent(y.id);
  }

 private:
  enum Gate : uint8_t { kInput, kForget, kCandidate, kOutput };
  // From the first weights on.
  enum Offset : uint8_t { kRecurrent = 4, kPeepholes = 8, kBiases = 11, kProjection = 15 };
  // Of the integer kernel's sums and gates.
  static constexpr int kSumBits = 12;
  static constexpr int kGateBits = 15;

  size_t Peephole(Gate gate) const { return at_.weights + kPeepholes + std::min<size_t>(gate, 2); }
  bool HasNorms() const { return at_.norms && in_.Has(*at_.norms + kForget); }

  Term Sum(Gate gate, Term x, Term c) const {
    const Term bias = in_.Real(at_.weights + kBiases + gate);
    const Term of_x = in_.Times(x, at_.weights + gate);
    Term sum = in_.FixedPoint(HasNorms() ? of_x : of_x + bias, kSumBits) +
               in_.FixedPoint(in_.Times(h_, at_.weights + kRecurrent + gate), kSumBits);
    if (gate != kCandidate && in_.Has(Peephole(gate))) sum = sum + in_.Real(Peephole(gate)) * c;
    if (!HasNorms()) return in_.FixedPoint(sum, kSumBits);
    return sum.With(call_.to.Add(Op::kLayerNorm, {sum.id, in_.Real(*at_.norms + gate).id, bias.id},
                                 {{Attr::kAxis, 1}, {Attr::kEpsilon, 1e-8}}));
  }

  Term Step(Term x) {
    const auto gate = [&](Gate k, Term c) {
      return in_.FixedPoint(Apply(Op::kSigmoid, Sum(k, x, c)), kGateBits);
    };
    const auto squashed = [&](Term sum) {
      return in_.FixedPoint(in_.Activated(sum, activation_), kGateBits);
    };
    const auto as_cell = [&](Term value) { return in_.Rounded(value, at_.states + 1); };
    const Term forget = gate(kForget, c_);
    const Term input = in_.Has(at_.weights + kInput) ? gate(kInput, c_) : 1 - forget;
    const Term c = as_cell(Within(
        as_cell(forget * c_) + as_cell(input * squashed(Sum(kCandidate, x, c_))), cell_clip_));
    Term h = gate(kOutput, c) * squashed(c);
    if (const size_t projection = at_.weights + kProjection; in_.Has(projection)) {
      h = in_.Times(h, projection);
      h = Within(in_.Has(projection + 1) ? h + in_.Real(projection + 1) : h, projection_clip_);
    }
    c_ = c;
    return h_ = in_.Rounded(h, at_.states);
  }

  const Call& call_;
  Operands in_;
  Places at_;
  wire::Activation activation_;
  double cell_clip_;
  double projection_clip_;
  Term h_;
  Term c_;
};

constexpr Lstm::Places kOnlyDirection = {1, 18, 20};

Values LstmCell(const Call& call) {
  const auto& options = call.Options<wire::LstmOptions>();
  if (options.is_basic()) Fail("unsupported: the kernel type BASIC");
  return {Lstm(call, options, kOnlyDirection).Read({true})};
}

Values SequenceLstm(const Call& call) {
  const auto& options = call.Options<wire::SequenceLstmOptions>();
  if (options.is_diagonal()) Fail("unsupported: diagonal recurrent weights");
  return {Lstm(call, options, kOnlyDirection).Read({options.time_major()})};
}

Values BothWays(const Call& call, Values both, bool merges, size_t auxiliary) {
  if (call.Has(auxiliary)) Fail("unsupported: an auxiliary input");
  return merges ? Values{call.to.Add(Op::kConcat, both, {{Attr::kAxis, 2}})} : both;
}

Values BidirectionalLstm(const Call& call) {
  const auto& options = call.Options<wire::BidirectionalLstmOptions>();
  return BothWays(call,
                  {Lstm(call, options, {1, 35}).Read({options.time_major()}),
                   Lstm(call, options, {18, 37}).Read({options.time_major(), true})},
                  options.merge_outputs(), 39);
}

// Its inputs from `first` on are the weights, the recurrent ones, the bias and the state.
ValueId Rnn(const Call& call, const auto& options, size_t first, Order order) {
  const Operands in(call, options.asymmetric_quantize_inputs());
  Term h = in.Real(first + 3);
  const Term y = Unrolled(call, in.Real(0), order, [&](Term x) {
    return h = in.Activated(in.Real(first + 2) + in.Times(x, first) + in.Times(h, first + 1),
                            options.activation());
  });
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
  const Operands in(call, options.asymmetric_quantize_inputs());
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
  return {call.Represent(in.IsInteger() ? y.id : in.Activated(y, options.activation()).id)};
}

// Circle's, which is Keras's with its gates in the order z, r, n.
Values Gru(const Call& call) {
  Importer& to = call.to;
  const auto& options = call.Options<wire::GruOptions>();
  const Operands in(call, false);
  const auto gates = [&](Term data, size_t weights) {
    const Term sums = in.Times(data, weights);
    const Values parts =
        SplitEvenly(to, in.Has(weights + 1) ? (sums + in.Real(weights + 1)).id : sums.id, 1, 3);
    return std::array{data.With(parts[0]), data.With(parts[1]), data.With(parts[2])};
  };
  Term h = in.Real(5);
  const Term y = Unrolled(call, in.Real(0), {options.time_major()}, [&](Term x) {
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
