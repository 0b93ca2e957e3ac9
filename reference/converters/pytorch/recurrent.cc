#include "reference/converters/pytorch/emitter.h"
#include "specs/ops/composite.h"

namespace lockstep::torchscript {
namespace {

UnsupportedReason CheckLayer(const NodeView& v) {
  const Attributes& attributes = v.attributes;
  const auto is_default = [&](Attr attr) {
    return attributes.Find(attr) == nullptr || IsDefault(v.node.op, {attr, attributes.At(attr)});
  };
  const bool is_plain = std::ranges::all_of(
      std::array{Attr::kLengths, Attr::kClip, Attr::kCellClip, Attr::kCoupling, Attr::kPeepholes},
      is_default);
  // A projection as wide as the cell is not noticed.
  const bool projects_down = is_default(Attr::kProjected) || v.y.shape[3] < v.TypeOf(1).shape[2];
  return Unless(is_plain && projects_down &&
                    attributes.Chosen<Direction>(Attr::kDirection) != Direction::kReverse &&
                    (v.node.op != Op::kGru || attributes.Flag(Attr::kResetsAfter)),
                "its recurrent layers have fewer options");
}

std::vector<Code> ParametersOf(Emitter& e, int64_t direction) {
  // Where PyTorch's gates are among the graph's.
  static const std::map<Op, Ints> kOrders = {
      {Op::kRnn, {0}}, {Op::kGru, {1, 0, 2}}, {Op::kLstm, {0, 2, 3, 1}}};
  const Ints& order = kOrders.at(e.node.op);
  std::vector<Code> parameters;
  for (std::string_view name : {"weights", "recurrent", "bias", "recurrent_bias", "projection"}) {
    const std::optional<size_t> k = FindOperand(e.node.op, e.attributes, name);
    if (!k) continue;
    const Code own = e.Let(Torch("select", e.operand(*k), 0, direction));
    std::vector<Code> gates;
    for (int64_t gate : order) gates.push_back(Torch("select", own, 0, gate));
    parameters.push_back(name == "projection" ? own : e.Let(Torch("cat", gates)));
  }
  return parameters;
}

Code Layer(Emitter& e) {
  const Op op = e.node.op;
  const int64_t directions = e.y.shape[1];
  std::vector<Code> parameters;
  for (int64_t d = 0; d < directions; ++d) parameters.append_range(ParametersOf(e, d));
  std::vector<Code> states;
  while (states.size() + 1 < e.node.results.size()) {
    const std::optional<size_t> k =
        FindOperand(op, e.attributes, states.empty() ? "state" : "cell");
    const Shape& shape = e.graph.TypeOf(e.node.results[states.size() + 1]).shape;
    states.push_back(k ? e.operand(*k) : Torch("zeros", shape, Keyword("dtype", e.x.dtype)));
  }
  const bool batch_first = e.Uses(Respelling::kOtherLayout);
  const auto laid_out = [&](const Code& x) {
    return batch_first ? Torch("transpose", x, 0, 1) : x;
  };
  std::string function(ToString(op));
  if (op == Op::kRnn) function += e.attributes.Flag(Attr::kRelu) ? "_relu" : "_tanh";
  std::vector<Code> results = e.Unpack(
      Torch(function, laid_out(e.self), op == Op::kLstm ? Literal(states) : states[0], parameters,
            e.attributes.Flag(Attr::kBiased), 1, 0.0, false, directions == 2, batch_first),
      e.node.results.size());
  const Shape& y = e.y.shape;
  results[0] = Torch("transpose",
                     Torch("reshape", laid_out(results[0]), Shape{y[0], y[2], y[1], y[3]}), 1, 2);
  return Literal(results);
}

}  // namespace

std::span<const Row> RecurrentLowerings() {
  static constexpr auto kLowerings =
      std::to_array<Row>({{{Op::kRnn, Op::kGru, Op::kLstm}, kComputed, Layer, CheckLayer}});
  return kLowerings;
}

}  // namespace lockstep::torchscript
