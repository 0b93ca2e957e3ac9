// LSTM and GRU, whose gates are the rows of one matrix, in ONNX's order.
#include "runtime_under_test/converters/common/composites.h"
#include "runtime_under_test/converters/mslite/operators.h"

namespace lockstep::runtime::mslite {
namespace {

// The inputs are the data, the weights, the recurrent ones, both biases, and the first states.
Values ReadRecurrent(Call& call, int64_t gates, bool both_ways) {
  Importer& to = call.to;
  const int64_t directions = both_ways ? 2 : 1;
  const auto by_gate = [&](size_t k) {
    const ValueId rows = call.Real(k);
    if (to.RankOf(rows) != 3) Fail("input {} is {}, and not of rank 3", k, to.TypeOf(rows));
    return Reshape(to, rows, {directions, gates, -1, to.ShapeOf(rows)[2]});
  };
  const Values biases = Unstack(to, Reshape(to, call.Real(3), {directions, 2, gates, -1}), 1);
  std::vector<std::optional<ValueId>> operands = {call.Real(0), by_gate(1), by_gate(2),
                                                  biases[0],    biases[1],  std::nullopt};
  for (size_t k = 4; k < call.operand_count(); ++k) operands.emplace_back(call.Real(k));
  return AddComposite(to, call.op, operands,
                      {{Attr::kDirection, both_ways ? Direction::kBoth : Direction::kForward}});
}

Values ReadGru(Call& call) { return ReadRecurrent(call, 3, call.Get<msl::GRU>().both_ways()); }

Values ReadLstm(Call& call) {
  const auto& lstm = call.Get<msl::LSTM>();
  if (lstm.zoneout_cell() != 0 || lstm.zoneout_hidden() != 0) Fail("unsupported: zoneout");
  return ReadRecurrent(call, 4, lstm.both_ways());
}

}  // namespace

OperatorTable RecurrentOperators() {
  static constexpr auto kTable = std::to_array<OperatorReader>({
      {msl::Operator::GRU, 5, 5, ReadGru, Op::kGru},
      {msl::Operator::LSTM, 6, 6, ReadLstm, Op::kLstm},
  });
  return kTable;
}

}  // namespace lockstep::runtime::mslite
