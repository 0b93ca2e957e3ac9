#include "runtime_under_test/converters/common/recurrent.h"

#include <algorithm>

#include "specs/types/limits.h"

namespace lockstep::runtime {
namespace {

Term Within(Term x, double limit) { return limit > 0 ? Clamp(x, -limit, limit) : x; }

class LstmCell {
 public:
  LstmCell(const LayerInputs& in, LstmPlaces places) : in_(in), at_(places) {}

  bool IsPlain() const { return !in_.Has(Peephole(kForget)) && !HasProjection() && !HasNorms(); }

  void Step(Term x, LstmLimits limits, Term& h, Term& c) const {
    const auto gate = [&](Gate k) {
      return in_.FixedPoint(Apply(Op::kSigmoid, Sum(k, x, h, c)), kGateBits);
    };
    const auto squashed = [&](Term sum) { return in_.FixedPoint(in_.Activated(sum), kGateBits); };
    const auto as_cell = [&](Term value) { return in_.Rounded(value, at_.states + 1); };
    const Term forget = gate(kForget);
    const Term input = in_.Has(at_.weights + kInput) ? gate(kInput) : 1 - forget;
    c = as_cell(Within(as_cell(forget * c) + as_cell(input * squashed(Sum(kCandidate, x, h, c))),
                       limits.cell));
    h = gate(kOutput) * squashed(c);
    if (HasProjection()) {
      const size_t bias = at_.weights + kProjection + 1;
      h = in_.Times(h, at_.weights + kProjection);
      h = Within(in_.Has(bias) ? h + in_.Real(bias) : h, limits.projection);
    }
    h = in_.Rounded(h, at_.states);
  }

 private:
  enum Gate : uint8_t { kInput, kForget, kCandidate, kOutput };
  // From the first weights on.
  enum Offset : uint8_t { kRecurrent = 4, kPeepholes = 8, kBiases = 11, kProjection = 15 };
  // Of the integer kernel's sums and gates.
  static constexpr int kSumBits = 12;
  static constexpr int kGateBits = 15;

  size_t Peephole(Gate gate) const { return at_.weights + kPeepholes + std::min<size_t>(gate, 2); }
  bool HasProjection() const { return in_.Has(at_.weights + kProjection); }
  bool HasNorms() const { return at_.norms && in_.Has(*at_.norms + kForget); }

  Term Sum(Gate gate, Term x, Term h, Term c) const {
    const Term bias = in_.Real(at_.weights + kBiases + gate);
    const Term of_x = in_.Times(x, at_.weights + gate);
    Term sum = in_.FixedPoint(HasNorms() ? of_x : of_x + bias, kSumBits) +
               in_.FixedPoint(in_.Times(h, at_.weights + kRecurrent + gate), kSumBits);
    if (gate != kCandidate && in_.Has(Peephole(gate))) sum = sum + in_.Real(Peephole(gate)) * c;
    if (!HasNorms()) return in_.FixedPoint(sum, kSumBits);
    return sum.With(sum.to->Add(Op::kLayerNorm, {sum.id, in_.Real(*at_.norms + gate).id, bias.id},
                                {{Attr::kAxis, 1}, {Attr::kEpsilon, 1e-8}}));
  }

  const LayerInputs& in_;
  LstmPlaces at_;
};

}  // namespace

Term Unrolled(Term x, StepOrder order, const std::function<Term(Term)>& step) {
  const Shape shape = x.shape();
  if (shape.size() == 2) return step(x);
  if (shape.size() != 3) Fail("its data is {}, and not of rank 2 or 3", shape);
  const int64_t axis = order.time_major ? 0 : 1;
  CheckNodeCount(shape[axis]);
  std::vector<ValueId> steps = Unstack(*x.to, x.id, axis);
  for (size_t i = 0; i < steps.size(); ++i) {
    ValueId& at = steps[order.backwards ? steps.size() - 1 - i : i];
    at = step(x.With(at)).id;
  }
  return x.With(Stack(*x.to, steps, axis));
}

std::array<Term, 2> UnrolledRnn(const LayerInputs& in, size_t first, StepOrder order) {
  Term h = in.Real(first + 3);
  const Term y = Unrolled(in.Real(0), order, [&](Term x) {
    return h = in.Activated(in.Real(first + 2) + in.Times(x, first) + in.Times(h, first + 1));
  });
  return {y, h};
}

bool IsPlainLstm(const LayerInputs& in, LstmPlaces places) {
  return LstmCell(in, places).IsPlain();
}

std::array<Term, 3> UnrolledLstm(const LayerInputs& in, LstmPlaces places, LstmLimits limits,
                                 StepOrder order) {
  const LstmCell cell(in, places);
  Term h = in.Real(places.states);
  Term c = in.Real(places.states + 1);
  const Term y = Unrolled(in.Real(0), order, [&](Term x) {
    cell.Step(x, limits, h, c);
    return h;
  });
  return {y, h, c};
}

}  // namespace lockstep::runtime
