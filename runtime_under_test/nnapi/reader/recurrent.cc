#include "runtime_under_test/converters/common/recurrent.h"

#include "runtime_under_test/nnapi/reader/operators.h"

namespace lockstep::runtime::nnapi {
namespace {

class RecurrentCall final : public LayerInputs {
 public:
  // `activation` is the position of its code.
  RecurrentCall(const Call& call, size_t activation) : call_(call), activation_(activation) {}

  bool Has(size_t k) const override { return call_.Has(k); }
  Term Real(size_t k) const override { return {call_.to, call_.Widened(k)}; }

  Term Times(Term x, size_t weights) const override {
    return Apply(Op::kMatMul, x, x.With(Transpose(call_.to, Real(weights).id, {1, 0})));
  }

  // The codes go on from the fuse codes.
  Term Activated(Term x) const override {
    constexpr int64_t kTanh = 4;
    constexpr int64_t kSigmoid = 6;
    const int64_t code = call_.Int(activation_);
    if (code == kTanh || code == kSigmoid)
      return Apply(code == kTanh ? Op::kTanh : Op::kSigmoid, x);
    return x.With(call_.Fused(x.id, activation_));
  }

  // A model may leave off the last states.
  std::vector<ValueId> Results(std::span<const Term> all) const {
    std::vector<ValueId> results;
    for (Term each : all.first(call_.operation.outputs.size())) {
      results.push_back(call_.Narrowed(each.id));
    }
    return results;
  }

 private:
  const Call& call_;
  size_t activation_;
};

std::vector<ValueId> SequenceRnn(Call& call) {
  const RecurrentCall in(call, 5);
  return in.Results(UnrolledRnn(in, 1, {call.Flag(6)}));
}

std::vector<ValueId> SequenceLstm(Call& call) {
  const RecurrentCall in(call, 20);
  return in.Results(UnrolledLstm(in, {1, 18, 24}, {call.Real(21), call.Real(22)}, {call.Flag(23)}));
}

}  // namespace

std::span<const Operator> RecurrentOperators() {
  using enum OperationCode;
  constexpr Ranks kOnly3d = {3, 3};
  static constexpr auto kOperators = std::to_array<Operator>({
      {kUnidirectionalSequenceRnn, kReals, kOnly3d, "xbbbbII>x[b", SequenceRnn},
      {kUnidirectionalSequenceLstm, kReals, kOnly3d, "xbbbbbbbbbbbbbbbbbbbIFFBbbbb>x[bb",
       SequenceLstm},
  });
  return kOperators;
}

}  // namespace lockstep::runtime::nnapi
