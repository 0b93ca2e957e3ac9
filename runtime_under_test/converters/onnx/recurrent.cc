// RNN, GRU and LSTM, unrolled. Where ONNX's text is silent, they follow ONNX Runtime.
#include <algorithm>
#include <ranges>

#include "runtime_under_test/converters/common/arithmetic.h"
#include "runtime_under_test/converters/common/composites.h"
#include "runtime_under_test/converters/common/term.h"
#include "runtime_under_test/converters/onnx/call.h"
#include "specs/types/limits.h"

namespace lockstep::runtime::onnx_reader {
namespace {

struct Activation {
  std::string_view name;
  Term (*apply)(Term x, double alpha, double beta);
  // The defaults of the parameters that it takes.
  std::optional<double> alpha;
  std::optional<double> beta;

  Term operator()(Term x) const { return apply(x, alpha.value_or(0), beta.value_or(0)); }
};

template <Op kOp>
Term Plainly(Term x, double /*alpha*/, double /*beta*/) {
  return Apply(kOp, x);
}

template <Op kOp>
Term WithAlpha(Term x, double alpha, double /*beta*/) {
  return x.With(x.to->Add(kOp, {x.id}, {{Attr::kAlpha, alpha}}));
}

// The lists of alphas and betas are used up in order, by the activations that take one.
std::vector<Activation> ActivationsOf(Call& call, const Texts& usual, int64_t directions) {
  // clang-format off
  static constexpr auto kKnown = std::to_array<Activation>({
      {"Relu", Plainly<Op::kRelu>},
      {"Sigmoid", Plainly<Op::kSigmoid>},
      {"Softplus", Plainly<Op::kSoftplus>},
      {"Tanh", Plainly<Op::kTanh>},
      {"Elu", WithAlpha<Op::kElu>, 1},
      {"LeakyRelu", WithAlpha<Op::kLeakyRelu>, 0.01},
      {"Affine", [](Term x, double a, double b) { return x * a + b; }, 1, 0},
      {"HardSigmoid", [](Term x, double a, double b) { return Clamp(x * a + b, 0, 1); }, 0.2, 0.5},
      {"ScaledTanh", [](Term x, double a, double b) { return Apply(Op::kTanh, x * b) * a; }, 1, 1},
      {"Softsign", [](Term x, double, double) { return x / (Apply(Op::kAbs, x) + 1); }},
      {"ThresholdedRelu", [](Term x, double a, double) { return Select(a < x, x, x.Number(0)); }, 1},
  });
  // clang-format on
  Texts names = call.Find<Texts>("activations").value_or(usual);
  if (names.size() == usual.size() && directions == 2) names.append_range(Texts(names));
  if (names.size() < directions * usual.size()) Fail("it has too few activations: {}", names);
  Reals alphas = call.Find<Reals>("activation_alpha").value_or(Reals());
  Reals betas = call.Find<Reals>("activation_beta").value_or(Reals());
  const auto take = [](Reals& list, std::optional<double>& parameter) {
    if (!parameter || list.empty()) return;
    parameter = list.front();
    list.erase(list.begin());
  };
  std::vector<Activation> activations;
  for (const std::string& name : names) {
    const auto* known = std::ranges::find(kKnown, name, &Activation::name);
    if (known == kKnown.end()) Fail("unsupported: the activation {:?}", name);
    take(alphas, activations.emplace_back(*known).alpha);
    take(betas, activations.back().beta);
  }
  return activations;
}

// One direction of a layer. Each list has an entry for each gate.
struct Cell {
  std::vector<Term> recurrent_weights;
  std::vector<Term> recurrent_biases;
  std::vector<Term> peepholes;
  std::span<const Activation> activations;
  std::optional<double> clip;
  // GRU's linear_before_reset, or LSTM's input_forget.
  bool variant;

  Term Recurrent(size_t gate, Term h) const {
    return h.With(
        h.to->Add(Op::kMatMul, {h.id, recurrent_weights[gate].id, recurrent_biases[gate].id}));
  }
  Term Activated(size_t k, Term sum) const {
    return activations[k](clip ? Clamp(sum, -*clip, *clip) : sum);
  }
};

// The hidden state, and then LSTM's cell state.
using State = std::vector<Term>;
// `x` is what the input adds to each gate.
using Step = State (*)(const Cell& cell, std::span<const Term> x, const State& state);

State RnnStep(const Cell& cell, std::span<const Term> x, const State& state) {
  return {cell.Activated(0, x[0] + cell.Recurrent(0, state[0]))};
}

State GruStep(const Cell& cell, std::span<const Term> x, const State& state) {
  const Term h = state[0];
  const Term update = cell.Activated(0, x[0] + cell.Recurrent(0, h));
  const Term reset = cell.Activated(0, x[1] + cell.Recurrent(1, h));
  const Term candidate = cell.Activated(
      1, x[2] + (cell.variant ? reset * cell.Recurrent(2, h) : cell.Recurrent(2, reset * h)));
  return {(1 - update) * candidate + update * h};
}

State LstmStep(const Cell& cell, std::span<const Term> x, const State& state) {
  enum Gate : uint8_t { kInput, kOutput, kForget, kCandidate };
  const auto gate = [&](Gate k, Term c) {
    const Term sum = x[k] + cell.Recurrent(k, state[0]);
    return cell.Activated(0, cell.peepholes.empty() ? sum : sum + cell.peepholes[k] * c);
  };
  const Term input = gate(kInput, state[1]);
  const Term forget = cell.variant ? 1 - input : gate(kForget, state[1]);
  const Term c = forget * state[1] +
                 input * cell.Activated(1, x[kCandidate] + cell.Recurrent(kCandidate, state[0]));
  return {gate(kOutput, c) * cell.activations[2](c), c};
}

struct LayerKind {
  Step step;
  int64_t gates;
  size_t states;
  Texts usual_activations;
  std::string_view variant;
};

class Layer {
 public:
  Layer(Call& call, LayerKind kind)
      : call_(call),
        to_(call.to),
        kind_(std::move(kind)),
        batch_first_(call.Flag("layout")),
        direction_(call.Choose<Direction>("direction", {"forward", "reverse", "bidirectional"})),
        directions_(direction_ == Direction::kBoth ? 2 : 1),
        activations_(ActivationsOf(call, kind_.usual_activations, directions_)),
        clip_(call.Find<double>("clip")),
        variant_(!kind_.variant.empty() && call.Flag(kind_.variant)),
        x_(Input(kData, 3)),
        hidden_(Input(kRecurrent, 3).shape()[2]) {
    call.Expect("hidden_size", hidden_);
    if (batch_first_) x_ = x_.With(Transpose(to_, x_.id, {1, 0, 2}));
    if (x_.shape()[0] == 0) Fail("its sequence is empty");
    CheckNodeCount(x_.shape()[0]);
  }

  Values Read() {
    Values results;
    for (ValueId joined : IsTanhRnn() ? AsComposite() : Unrolled()) {
      results.push_back(
          Cast(to_, batch_first_ ? MoveAxis(to_, joined, -2, 0) : joined, call_.dtype()));
    }
    return results;
  }

 private:
  // Of the inputs.
  enum Position : uint8_t {
    kData,
    kWeights,
    kRecurrent,
    kBias,
    kLengths,
    kHidden,
    kCell,
    kPeepholes
  };

  Term Input(size_t input, int64_t rank) const {
    if (to_.RankOf(call_[input]) != rank)
      Fail("input {} is {}, and not of rank {}", input, to_.TypeOf(call_[input]), rank);
    return {to_, Widened(to_, call_[input])};
  }

  Term OfDirection(Term x, int64_t d, int64_t axis = 0) const {
    if (x.shape()[axis] != directions_) Fail("{} for {} directions", to_.TypeOf(x.id), directions_);
    return x.With(Squeeze(to_, SliceAxis(to_, x.id, axis, {d, d + 1}), {axis}));
  }

  Term Zeros(const Shape& shape) const { return x_.With(BroadcastTo(to_, x_.Number(0).id, shape)); }

  std::vector<Term> Pieces(Term x, int64_t count) const {
    return {std::from_range, SplitEvenly(to_, x.id, -1, count) |
                                 std::views::transform([&](ValueId id) { return x.With(id); })};
  }

  bool IsTanhRnn() const {
    const auto is_tanh = [](const Activation& each) { return each.name == "Tanh"; };
    return kind_.gates == 1 && std::ranges::all_of(activations_, is_tanh) &&
           clip_.value_or(1) > 0 && ElementCount(x_.shape()) > 0;
  }

  // A contract can then name it, as ONNX Runtime's does for the tanh that only this layer uses.
  Values AsComposite() const {
    const auto one_gate = [&](ValueId id) { return Unsqueeze(to_, id, {1}); };
    std::vector<std::optional<ValueId>> operands = {x_.id, one_gate(Input(kWeights, 3).id),
                                                    one_gate(Input(kRecurrent, 3).id)};
    if (call_.Has(kBias)) {
      for (Term bias : Pieces(Input(kBias, 2), 2)) operands.emplace_back(one_gate(bias.id));
    }
    operands.resize(5);
    operands.push_back(call_.Has(kLengths) ? std::optional(call_[kLengths]) : std::nullopt);
    if (call_.Has(kHidden)) {
      const ValueId state = Input(kHidden, 3).id;
      operands.emplace_back(batch_first_ ? MoveAxis(to_, state, 0, 1) : state);
    }
    return AddComposite(to_, Op::kRnn, operands,
                        {{Attr::kDirection, direction_}, {Attr::kClip, clip_.value_or(0)}});
  }

  Values Unrolled() {
    std::vector<Values> parts(1 + kind_.states);
    for (int64_t d = 0; d < directions_; ++d) {
      for (auto [part, result] : std::views::zip(parts, RunDirection(d))) part.push_back(result);
    }
    Values results;
    for (const Values& part : parts) results.push_back(Stack(to_, part, results.empty() ? 1 : 0));
    return results;
  }

  // The hidden states of all steps, and then each state after the last.
  Values RunDirection(int64_t d) {
    const auto matrix = [&](size_t input) {
      return x_.With(Transpose(to_, OfDirection(Input(input, 3), d).id, {1, 0}));
    };
    const std::vector<Term> biases = Pieces(
        call_.Has(kBias) ? OfDirection(Input(kBias, 2), d) : Zeros({2 * kind_.gates * hidden_}), 2);
    const size_t count = kind_.usual_activations.size();
    Cell cell = {Pieces(matrix(kRecurrent), kind_.gates),
                 Pieces(biases[1], kind_.gates),
                 {},
                 std::span(activations_).subspan(d * count, count),
                 clip_,
                 variant_};
    if (call_.Has(kPeepholes)) cell.peepholes = Pieces(OfDirection(Input(kPeepholes, 2), d), 3);

    const Shape shape = {x_.shape()[1], hidden_};
    State state;
    for (size_t k = kHidden; k < kHidden + kind_.states; ++k) {
      state.push_back(call_.Has(k) ? OfDirection(Input(k, 3), d, batch_first_ ? 1 : 0)
                                   : Zeros(shape));
    }
    const Values inputs =
        Unstack(to_, to_.Add(Op::kMatMul, {x_.id, matrix(kWeights).id, biases[0].id}), 0);
    Values outputs(inputs.size());
    for (int64_t i = 0; i < std::ssize(inputs); ++i) {
      const int64_t t =
          d == 1 || direction_ == Direction::kReverse ? std::ssize(inputs) - 1 - i : i;
      const State next = kind_.step(cell, Pieces(x_.With(inputs[t]), kind_.gates), state);
      outputs[t] = WhileRunning(t, next[0], x_.Number(0)).id;
      for (auto [now, then] : std::views::zip(state, next)) now = WhileRunning(t, then, now);
    }
    Values results = {Stack(to_, outputs, 0)};
    for (Term last : state) results.push_back(WhileRunning(0, last, x_.Number(0)).id);
    return results;
  }

  // For each row of the batch, `running` if its sequence has a step t.
  Term WhileRunning(int64_t t, Term running, Term ended) const {
    if (!call_.Has(kLengths)) return running;
    const Term lengths = Term(to_, call_[kLengths]).Reshaped({x_.shape()[1], 1});
    return Select(static_cast<double>(t) < lengths, running, ended);
  }

  Call& call_;
  Importer& to_;
  LayerKind kind_;
  bool batch_first_;
  Direction direction_;
  int64_t directions_;
  std::vector<Activation> activations_;
  std::optional<double> clip_;
  bool variant_;
  // As [steps, batch, features].
  Term x_;
  int64_t hidden_;
};

Values Rnn(Call& call) { return Layer(call, {RnnStep, 1, 1, {"Tanh"}}).Read(); }

Values Gru(Call& call) {
  return Layer(call, {GruStep, 3, 1, {"Sigmoid", "Tanh"}, "linear_before_reset"}).Read();
}

Values Lstm(Call& call) {
  return Layer(call, {LstmStep, 4, 2, {"Sigmoid", "Tanh", "Tanh"}, "input_forget"}).Read();
}

}  // namespace

std::span<const Operator> RecurrentOperators() {
  static constexpr auto kTable = std::to_array<Operator>({
      {"GRU", 7, 3, 6, kFloats, Gru},
      {"LSTM", 7, 3, 8, kFloats, Lstm},
      {"RNN", 7, 3, 6, kFloats, Rnn},
  });
  return kTable;
}

}  // namespace lockstep::runtime::onnx_reader
