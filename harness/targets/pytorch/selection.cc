#include <ATen/Functions.h>

#include "harness/targets/pytorch/operators.h"

namespace lockstep::pytorch {
namespace {

Tensors UniqueElements(const Call& call) {
  auto [values, inverse, counts] = at::_unique2(call.x(), true, true, true);
  if (!call.attributes.Flag(Attr::kSorted)) {
    const int64_t length = call.x().numel();
    const at::Tensor order = at::full_like(counts, length)
                                 .scatter_reduce(0, inverse, at::arange(length), "amin")
                                 .argsort();
    values = values.index_select(0, order);
    counts = counts.index_select(0, order);
    inverse = order.argsort().index_select(0, inverse);
  }
  Tensors results = {values, inverse};
  if (call.attributes.Flag(Attr::kCounts)) results.push_back(counts);
  return results;
}

// Of each pair of the boxes [N, 4].
at::Tensor OverlapsOf(const at::Tensor& boxes, bool centred) {
  const at::Tensor a = boxes.narrow(1, 0, 2);
  const at::Tensor b = boxes.narrow(1, 2, 2);
  const at::Tensor low = centred ? a.sub(b.div(2)) : a.minimum(b);
  const at::Tensor high = centred ? a.add(b.div(2)) : a.maximum(b);
  const at::Tensor areas = high.sub(low).prod(1);
  const at::Tensor shared =
      high.unsqueeze(1).minimum(high).sub(low.unsqueeze(1).maximum(low)).clamp_min(0).prod(2);
  return shared.div(areas.unsqueeze(1).add(areas).sub(shared));
}

// PyTorch's own is in torchvision.
at::Tensor KeptBoxes(const Call& call) {
  const Attributes& attributes = call.attributes;
  Ints rows;
  for (int64_t batch = 0; batch < call.x().size(0); ++batch) {
    const at::Tensor covers =
        OverlapsOf(call.in[1].select(0, batch), attributes.Flag(Attr::kCentred))
            .gt(attributes.Real(Attr::kOverlap));
    for (int64_t label = 0; label < call.x().size(1); ++label) {
      const at::Tensor scores = call.x().select(0, batch).select(0, label);
      at::Tensor is_left = scores.gt(attributes.Real(Attr::kLeastScore));
      for (int64_t n = 0; n < attributes.Int(Attr::kK) && is_left.any().item<bool>(); ++n) {
        const auto best =
            scores.masked_fill(is_left.logical_not(), -HUGE_VAL).argmax().item<int64_t>();
        rows.insert(rows.end(), {batch, label, best});
        is_left = is_left.logical_and(covers.select(0, best).logical_not());
        is_left.select(0, best).fill_(false);
      }
    }
  }
  return at::tensor(rows, at::kLong).reshape({std::ssize(rows) / 3, 3});
}

}  // namespace

Tensors RunSelection(const Call& call) {
  if (call.op == Op::kNonZero) return {call.x().nonzero()};
  if (call.op == Op::kUnique) return UniqueElements(call);
  if (call.op == Op::kNonMaxSuppression) return {KeptBoxes(call)};
  return {call.x().index_select(call.axis(), call.in[1].nonzero().squeeze(1))};
}

}  // namespace lockstep::pytorch
