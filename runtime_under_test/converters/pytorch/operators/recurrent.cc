// Recurrent layers, unrolled.
#include <ranges>

#include "runtime_under_test/converters/common/arithmetic.h"
#include "runtime_under_test/converters/pytorch/operators.h"

namespace lockstep::runtime::pytorch {
namespace {

// The hidden state, and for an LSTM the cell's after it.
using State = std::vector<ValueId>;
// From the products of the input and of the hidden state with their weights.
using Cell = State (*)(const Term& of_input, const Term& of_hidden, const State& state);

std::vector<Term> Gates(const Term& all, int64_t count) {
  std::vector<Term> gates;
  for (ValueId id : SplitEvenly(all.to, all.id, -1, count)) gates.push_back(all.With(id));
  return gates;
}

template <Op kActivation>
State PlainCell(const Term& of_input, const Term& of_hidden, const State& /*state*/) {
  return {(of_input + of_hidden)(kActivation).id};
}

State GruCell(const Term& of_input, const Term& of_hidden, const State& state) {
  const std::vector<Term> x = Gates(of_input, 3);
  const std::vector<Term> h = Gates(of_hidden, 3);
  const Term fresh = (x[2] + (x[0] + h[0])(Op::kSigmoid)*h[2])(Op::kTanh);
  return {((fresh.With(state[0]) - fresh) * (x[1] + h[1])(Op::kSigmoid) + fresh).id};
}

State LstmCell(const Term& of_input, const Term& of_hidden, const State& state) {
  if (state.size() != 2) Fail("an LSTM has 2 states, not {}", state.size());
  const std::vector<Term> gates = Gates(of_input + of_hidden, 4);
  const Term cell = gates[1](Op::kSigmoid) * of_input.With(state[1]) +
                    gates[0](Op::kSigmoid) * gates[2](Op::kTanh);
  return {(gates[3](Op::kSigmoid) * cell(Op::kTanh)).id, cell.id};
}

State FirstState(const Call& c) {
  return c["hx"].Is<List>() ? c.Values("hx") : State{c.Value("hx")};
}

template <Cell kCell>
Datum OneStep(const Call& c) {
  const State first = FirstState(c);
  const State next = kCell({c.to, Linear(c.to, c.x(), c.Value("w_ih"), c["b_ih"])},
                           {c.to, Linear(c.to, first[0], c.Value("w_hh"), c["b_hh"])}, first);
  return next.size() == 1 ? Datum(next[0]) : Datum(MakeList(next));
}

// One direction of one layer, on [step, batch, features]. The weights are two matrices, then two
// biases if there are any, then a projection if there is one.
ValueId Sweep(Importer& to, Cell cell, ValueId x, std::span<const ValueId> weights, bool backwards,
              State& state) {
  const auto bias = [&](size_t i) { return weights.size() >= 4 ? Datum(weights[2 + i]) : Datum(); };
  std::vector<ValueId> steps = Unstack(to, Linear(to, x, weights[0], bias(0)), 0);
  // Transposed here, or each step would hold a copy.
  const ValueId recurrent = MoveAxis(to, weights[1], 0, 1);
  const ValueId last = MoveAxis(to, weights.back(), 0, -1);
  for (size_t i = 0; i < steps.size(); ++i) {
    ValueId& step = steps[backwards ? steps.size() - 1 - i : i];
    std::vector operands = {state[0], recurrent};
    if (!bias(1).IsNone()) operands.push_back(weights[3]);
    state = cell({to, step}, {to, to.Add(Op::kMatMul, operands)}, state);
    if (weights.size() % 2 != 0) state[0] = MatMul(to, state[0], last);
    step = state[0];
  }
  return Stack(to, steps, 0);
}

template <Cell kCell>
Datum Layers(const Call& c) {
  if (c.Has("batch_sizes")) Fail("unsupported: a packed sequence");
  if (c.Flag("train") && c.Flag("dropout")) RefuseTrainingMode("dropout");
  const int64_t directions = c.Flag("bidirectional") ? 2 : 1;
  const int64_t sweeps = c.Size("num_layers") * directions;
  const std::vector<ValueId> weights = c.Values("params");
  const int64_t each = sweeps == 0 ? 0 : std::ssize(weights) / sweeps;
  if (each < 2) Fail("{} weights for {} layers", weights.size(), c.Int("num_layers"));
  // By state, then by sweep.
  std::vector<std::vector<ValueId>> states;
  for (ValueId all : FirstState(c)) {
    if (std::ssize(states.emplace_back(Unstack(c.to, all, 0))) != sweeps) {
      Fail("the state {} for {} layers", c.to.TypeOf(all), c.Int("num_layers"));
    }
  }

  const int64_t step_axis = c.Flag("batch_first") ? 1 : 0;
  ValueId x = MoveAxis(c.to, c.x(), step_axis, 0);
  std::vector<ValueId> sides;
  for (int64_t i = 0; i < sweeps; ++i) {
    State state;
    for (const auto& by_sweep : states) state.push_back(by_sweep[i]);
    sides.push_back(
        Sweep(c.to, kCell, x, std::span(weights).subspan(i * each, each), !sides.empty(), state));
    for (auto [by_sweep, last] : std::views::zip(states, state)) by_sweep[i] = last;
    if (std::ssize(sides) < directions) continue;
    x = c.to.Add(Op::kConcat, std::exchange(sides, {}), {{Attr::kAxis, 2}});
  }
  std::vector results = {MoveAxis(c.to, x, 0, step_axis)};
  for (const auto& by_sweep : states) results.push_back(Stack(c.to, by_sweep, 0));
  return MakeList(results);
}

}  // namespace

Operators RecurrentOperators() {
  constexpr Sharing kAnyOrder = Sharing::kNoneInAnyOrder;
  return {
      {"rnn_tanh", Layers<PlainCell<Op::kTanh>>, kAnyOrder},
      {"rnn_relu", Layers<PlainCell<Op::kRelu>>, kAnyOrder},
      {"gru", Layers<GruCell>, kAnyOrder},
      {"lstm", Layers<LstmCell>, kAnyOrder},
      {"rnn_tanh_cell", OneStep<PlainCell<Op::kTanh>>},
      {"rnn_relu_cell", OneStep<PlainCell<Op::kRelu>>},
      {"gru_cell", OneStep<GruCell>},
      {"lstm_cell", OneStep<LstmCell>},
  };
}

}  // namespace lockstep::runtime::pytorch
