// u64 has no wider type, so it is computed on its bits.
#include <ATen/Functions.h>

#include <algorithm>
#include <limits>

#include "harness/targets/pytorch/operators.h"

namespace lockstep::pytorch {
namespace {

// Gives i64 values in the order of the u64 ones, and back.
at::Tensor TopBitFlipped(const at::Tensor& x) {
  return x.bitwise_xor(std::numeric_limits<int64_t>::min());
}

at::Tensor AtLeast(const at::Tensor& a, const at::Tensor& b) {
  return TopBitFlipped(a).ge(TopBitFlipped(b));
}

at::Tensor Halved(const at::Tensor& x) {
  return x.bitwise_right_shift(1).bitwise_and(std::numeric_limits<int64_t>::max());
}

// Twice the quotient of half of a is at most 1 short.
at::Tensor Quotient(const at::Tensor& a, const at::Tensor& b) {
  const at::Tensor even = at::floor_divide(Halved(a), b).mul(2).masked_fill(b.lt(0), 0);
  return even.add(AtLeast(a.sub(even.mul(b)), b));
}

bool GoesByOrder(const Call& call) {
  using enum Op;
  constexpr OpSet kByOrder = {kMaximum,      kMinimum,   kClamp,     kLess,   kLessEqual, kGreater,
                              kGreaterEqual, kReduceMax, kReduceMin, kArgMax, kArgMin,    kTopK};
  if (!call.attributes.Find(Attr::kReduction)) return kByOrder.contains(call.op);
  const auto reduction = call.attributes.Chosen<Reduction>(Attr::kReduction);
  return reduction == Reduction::kMax || reduction == Reduction::kMin;
}

}  // namespace

Tensors RunOnUInt64Bits(Call call) {
  const Op op = call.op;
  const at::Tensor a = call.in.front();
  const at::Tensor b = call.in.back();
  if (op == Op::kAbs || op == Op::kRelu) return {a};
  if (op == Op::kSign) return {a.ne(0).to(at::kLong)};
  if (op == Op::kTruncDiv || op == Op::kFloorDiv) return {Quotient(a, b)};
  if (op == Op::kFmod || op == Op::kRemainder) return {a.sub(Quotient(a, b).mul(b))};
  if (op == Op::kShiftRight)
    return {at::where(b.eq(0), a, Halved(a).bitwise_right_shift(b.sub(1)))};
  if (!GoesByOrder(call)) return RunPlain(call);
  for (size_t i = 0; i < call.in.size(); ++i) {
    if (i != IndexOperand(op)) call.in[i] = TopBitFlipped(call.in[i]);
  }
  Tensors results = RunPlain(call);
  const Form form = SpecOf(op).form;
  if (form != Form::kComparison && form != Form::kArgExtremum)
    results[0] = TopBitFlipped(results[0]);
  return results;
}

}  // namespace lockstep::pytorch
