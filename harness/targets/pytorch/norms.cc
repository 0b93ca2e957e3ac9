#include <ATen/Functions.h>

#include "harness/targets/pytorch/operators.h"

namespace lockstep::pytorch {

at::Tensor LayerNorm(const Call& call) {
  return at::layer_norm(call.x(), call.x().sizes().slice(call.axis()), call.Optional(1),
                        call.Optional(2), call.epsilon());
}

at::Tensor GroupNorm(const Call& call) {
  if (call.x().numel() == 0) return call.x();  // PyTorch refuses this on purpose.
  const int64_t channels = call.x().size(1);
  const int64_t groups = call.op == Op::kGroupNorm ? call.attributes.Int(Attr::kGroups) : channels;
  return at::group_norm(call.x(), groups, call.Optional(1), call.Optional(2), call.epsilon());
}

at::Tensor BatchNorm(const Call& call) {
  return at::batch_norm(call.x(), call.in[1], call.in[2], call.in[3], call.in[4],
                        /*training=*/false, /*momentum=*/0, call.epsilon(),
                        /*cudnn_enabled=*/false);
}

at::Tensor RmsNorm(const Call& call) {
  return at::rms_norm(call.x(), call.x().sizes().slice(call.axis()), call.Optional(1),
                      call.epsilon());
}

at::Tensor L2Norm(const Call& call) {
  const at::Tensor x = Widened(call.x());
  const at::Tensor length = at::linalg_vector_norm(x, 2, call.axis(), /*keepdim=*/true);
  return x.div(length.clamp_min(call.epsilon())).to(call.x().scalar_type());
}

at::Tensor LocalResponseNorm(const Call& call) {
  if (call.x().numel() == 0) return call.x();
  const int64_t size = call.attributes.Int(Attr::kSize);
  const at::Tensor x = Widened(call.x()).movedim(1, -1);
  const at::Tensor sums =
      at::constant_pad_nd(x.mul(x), {size / 2, (size - 1) / 2}).unfold(-1, size, 1).sum(-1);
  const at::Tensor base = sums.mul(call.attributes.Real(Attr::kAlpha) / static_cast<double>(size))
                              .add(call.attributes.Real(Attr::kBias));
  return x.div(base.pow(call.attributes.Real(Attr::kBeta)))
      .movedim(-1, 1)
      .to(call.x().scalar_type());
}

}  // namespace lockstep::pytorch
