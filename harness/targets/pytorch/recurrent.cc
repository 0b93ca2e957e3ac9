// PyTorch's own layers, one row and one direction at a time. Their options are fewer, so the others
// are composed.
#include <ATen/Functions.h>

#include "harness/targets/pytorch/operators.h"

namespace lockstep::pytorch {
namespace {

class OneWay {
 public:
  OneWay(const Call& call, int64_t direction) : call_(call), direction_(direction) {}

  // From x [T, 1, I] and the states [1, 1, size]: y, and the last states.
  Tensors Run(const at::Tensor& x, const Tensors& states) const {
    return HasOwnOperator() ? Fused(x, states) : Composed(x, states);
  }

 private:
  bool IsSet(Attr attr) const {
    const AttributeValue* value = call_.attributes.Find(attr);
    return value != nullptr && !IsDefault(call_.op, {attr, *value});
  }
  at::Tensor Own(std::string_view name) const { return call_[name].select(0, direction_); }

  bool HasOwnOperator() const {
    const bool projects_up =
        IsSet(Attr::kProjected) && Own("projection").size(0) >= Own("projection").size(1);
    return !IsSet(Attr::kClip) && !IsSet(Attr::kCellClip) && !IsSet(Attr::kCoupling) &&
           !IsSet(Attr::kPeepholes) && !projects_up &&
           (call_.op != Op::kGru || IsSet(Attr::kResetsAfter));
  }

  Tensors Fused(const at::Tensor& x, const Tensors& states) const {
    // Where PyTorch's gates are among the graph's.
    static const std::map<Op, Ints> kOrders = {
        {Op::kRnn, {0}}, {Op::kGru, {1, 0, 2}}, {Op::kLstm, {0, 2, 3, 1}}};
    const Ints& order = kOrders.at(call_.op);
    Tensors parameters;
    for (std::string_view name : {"weights", "recurrent", "bias", "recurrent_bias"}) {
      if (call_.Find(name))
        parameters.push_back(Own(name).index_select(0, at::tensor(order)).flatten(0, 1));
    }
    if (IsSet(Attr::kProjected)) parameters.push_back(Own("projection"));
    const bool biased = IsSet(Attr::kBiased);
    if (call_.op == Op::kLstm) {
      const auto [y, h, c] = at::lstm(x, states, parameters, biased, 1, 0, false, false, false);
      return {y, h, c};
    }
    if (call_.op == Op::kGru) {
      const auto [y, h] = at::gru(x, states[0], parameters, biased, 1, 0, false, false, false);
      return {y, h};
    }
    const auto [y, h] =
        IsSet(Attr::kRelu)
            ? at::rnn_relu(x, states[0], parameters, biased, 1, 0, false, false, false)
            : at::rnn_tanh(x, states[0], parameters, biased, 1, 0, false, false, false);
    return {y, h};
  }

  at::Tensor Within(const at::Tensor& x, Attr limit) const {
    return IsSet(limit) ? x.clamp(-call_.attributes.Real(limit), call_.attributes.Real(limit)) : x;
  }

  at::Tensor Product(const at::Tensor& data, std::string_view weights, std::string_view bias,
                     int64_t gate) const {
    return at::linear(data, Own(weights).select(0, gate),
                      IsSet(Attr::kBiased) ? Own(bias).select(0, gate) : at::Tensor());
  }

  Tensors Step(const at::Tensor& x, const Tensors& states) const {
    const at::Tensor& h = states[0];
    const auto of_x = [&](int64_t gate) { return Product(x, "weights", "bias", gate); };
    const auto of_h = [&](int64_t gate, const at::Tensor& data) {
      return Product(data, "recurrent", "recurrent_bias", gate);
    };
    const auto sum = [&](int64_t gate, const at::Tensor& cell = {}) {
      const at::Tensor plain = of_x(gate).add(of_h(gate, h));
      const bool peeps = cell.defined() && IsSet(Attr::kPeepholes);
      return Within(peeps ? plain.add(Own("peepholes").select(0, gate).mul(cell)) : plain,
                    Attr::kClip);
    };
    if (call_.op == Op::kRnn) return {IsSet(Attr::kRelu) ? sum(0).relu() : sum(0).tanh()};
    if (call_.op == Op::kGru) {
      const at::Tensor z = sum(0).sigmoid();
      const at::Tensor r = sum(1).sigmoid();
      const at::Tensor reset = IsSet(Attr::kResetsAfter) ? r.mul(of_h(2, h)) : of_h(2, r.mul(h));
      return {at::rsub(z, 1).mul(Within(of_x(2).add(reset), Attr::kClip).tanh()).add(z.mul(h))};
    }
    at::Tensor i = sum(0, states[1]).sigmoid();
    at::Tensor f = sum(2, states[1]).sigmoid();
    const auto coupling = call_.attributes.Chosen<Coupling>(Attr::kCoupling);
    if (coupling == Coupling::kForget) f = at::rsub(i, 1);
    if (coupling == Coupling::kInput) i = at::rsub(f, 1);
    const at::Tensor c = Within(f.mul(states[1]).add(i.mul(sum(3).tanh())), Attr::kCellClip);
    const at::Tensor next = sum(1, c).sigmoid().mul(c.tanh());
    return {IsSet(Attr::kProjected) ? at::linear(next, Own("projection")) : next, c};
  }

  Tensors Composed(const at::Tensor& x, Tensors states) const {
    Tensors outputs;
    for (const at::Tensor& step : x.split(1)) {
      states = Step(step, states);
      outputs.push_back(states[0]);
    }
    states.insert(states.begin(), at::cat(outputs));
    return states;
  }

  const Call& call_;
  int64_t direction_;
};

}  // namespace

Tensors Recurrent(const Call& call) {
  const at::Tensor& x = call.x();
  const int64_t directions = call["weights"].size(0);
  const int64_t size = call["recurrent"].size(3);
  const auto first = [&](std::string_view name, int64_t width) {
    return call.Find(name).value_or(x.new_zeros({directions, x.size(1), width})).clone();
  };
  Tensors results = {x.new_zeros({x.size(0), directions, x.size(1), size}), first("state", size)};
  if (call.op == Op::kLstm) results.push_back(first("cell", call["weights"].size(2)));
  for (int64_t d = 0; d < directions; ++d) {
    const bool backwards =
        d == 1 || call.attributes.Chosen<Direction>(Attr::kDirection) == Direction::kReverse;
    const auto ordered = [&](const at::Tensor& steps) { return backwards ? steps.flip(0) : steps; };
    for (int64_t row = 0; row < x.size(1); ++row) {
      const int64_t length =
          call.Find("lengths") ? call["lengths"].select(0, row).item<int64_t>() : x.size(0);
      if (length == 0) continue;
      Tensors states;
      for (const at::Tensor& all : std::span(results).subspan(1)) {
        states.push_back(all.narrow(0, d, 1).narrow(1, row, 1));
      }
      const Tensors own =
          OneWay(call, d).Run(ordered(x.narrow(0, 0, length).narrow(1, row, 1)), states);
      results[0].select(1, d).narrow(0, 0, length).narrow(1, row, 1).copy_(ordered(own[0]));
      for (size_t k = 0; k < states.size(); ++k) states[k].copy_(own[k + 1]);
    }
  }
  return results;
}

}  // namespace lockstep::pytorch
