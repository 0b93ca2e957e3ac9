#include <algorithm>
#include <utility>

#include "runtime_under_test/kernels/conversion.h"
#include "runtime_under_test/plan/passes.h"

namespace lockstep::runtime {
namespace {

// Each step of a 16-bit float would be rounded to 16 bits.
bool IsFoldable(const Program& program, const Step& step) {
  return step.operation.op == Op::kBatchNorm && !kHalves.contains(step.operation.dtype()) &&
         std::ranges::all_of(std::span(step.operands).subspan(1),
                             [&](SlotId id) { return program.IsConstant(id); });
}

// The steps on parameters alone are left for FoldConstants.
void AppendFolded(const Step& norm, Program& program, const InstructionSet& isa) {
  const TensorType& x = norm.operation.operands[0];
  TensorType channels = {x.dtype, Shape(x.rank() - 1, 1)};
  channels.shape[0] = x.shape[1];
  const auto append = [&](Op op, std::vector<SlotId> operands, std::vector<TensorType> types) {
    const TensorType result = types[0];
    return program.Append({op, {}, std::move(types), {result}}, std::move(operands));
  };

  const TensorType scalar = {x.dtype};
  const Numbers number(norm.operation.attributes.Real(Attr::kEpsilon), x.dtype, isa);
  const SlotId epsilon =
      program.AddConstant({number.data(), static_cast<size_t>(scalar.byte_size())});

  const auto [data, scale, bias, mean, variance] = std::array{
      norm.operands[0], norm.operands[1], norm.operands[2], norm.operands[3], norm.operands[4]};
  const std::vector pair = {channels, channels};
  const SlotId widened = append(Op::kAdd, {variance, epsilon}, {channels, scalar});
  const SlotId factor = append(Op::kMul, {append(Op::kRsqrt, {widened}, {channels}), scale}, pair);
  const SlotId shift = append(Op::kSub, {bias, append(Op::kMul, {mean, factor}, pair)}, pair);
  const SlotId scaled = append(Op::kMul, {data, factor}, {x, channels});
  program.steps.push_back({{Op::kAdd, {}, {x, channels}, {x}}, {scaled, shift}, norm.results});
}

}  // namespace

void FoldBatchNorm(Program& program, const Backend& backend) {
  for (Step& step : std::exchange(program.steps, {})) {
    if (IsFoldable(program, step)) {
      AppendFolded(step, program, backend.isa);
    } else {
      program.steps.push_back(std::move(step));
    }
  }
}

}  // namespace lockstep::runtime
