// Each operator against LibTorch, in the forms that the writer does not use.
#include <gtest/gtest.h>

#include "tests/converters/pytorch/scripts.h"

namespace lockstep {
namespace {

TEST(TorchOperators, PromoteEveryPairOfDTypesInEveryTier) {
  constexpr std::array kDTypeNumbers = {0, 1, 2, 3, 4, 5, 6, 7, 11, 15};
  for (int a : kDTypeNumbers) {
    std::string body =
        StrFormat("a = n.to({})\nresults = [a + 2, a * 0.3, a / 3, a * True, a > 1.5]\n", a);
    for (int b : kDTypeNumbers) {
      body += StrFormat("b = n.to({})\nresults += [a + b, a + b[0, 1], a[0, 1] * b[0, 2]]\n", b);
    }
    ExpectSameAsLibTorch(body + "return results");
  }
}

TEST(TorchOperators, Arithmetic) {
  ExpectEachSameAsLibTorch(R"(
torch.add(x, y, alpha=2.5), torch.sub(n, n[0], alpha=3), torch.rsub(x, 1), torch.rsub(n, 2, 3)
n / 2, n // 2, torch.div(n, 2, rounding_mode="trunc"), n % 3, torch.fmod(n, -2), x % y
n.to(1) + 127, n.to(0) < 300, n.to(0) == -3, n + 9223372036854775807, x.to(5) + 0.1, x.to(15) - 0.3
n ** 3, n ** 0, 2 ** x, x.abs() ** y, (x / 0) ** 0.5, (x / 0) ** -0.5, n ** 0.5, torch.square(n)
n << n, n >> n, n.to(0) >> n.to(0), n.to(1) << 9, n & 6, (x > 0) | (n > 0), ~n
torch.addcmul(x, x, y, value=0.5), torch.addcdiv(x, x, y, value=2), torch.lerp(x, y, 0.3), torch.lerp(x, y, x)
torch.clamp(n, 0.5), torch.clamp(x, None, y), torch.clamp(x, 1, -1), torch.hardtanh(x), torch.relu6(x * 5)
torch.where(n > 0, n, 0.5), torch.where(n > 0, 1, 2), torch.masked_fill(n, x > 0, 2.7), torch.logical_and(x, n)
torch.nan_to_num(x.log()), torch.nan_to_num(x / 0, 1., 2.), torch.sign(x.log()), torch.isinf(n), torch.isnan(n)
n.floor(), n.round(), n.abs(), n.exp(), n.sigmoid(), torch.atan2(n, n[0]), torch.real(x)
x.tan(), (x / 2).asin(), (x / 2).acos(), x.sinh(), x.cosh(), x.exp2(), x.log2(), x.log10(), x.frac()
x.expm1(), x.log1p(), (x * 1e-9).expm1() * 1e9, (x * 1e-6).log1p() * 1e6, (x / 0).expm1(), (x / 0).log1p()
torch.selu(x), torch.celu(x, 2.), torch.elu(x, 2., 3., 0.5), torch.mish(x), torch.log_sigmoid(x * 60)
torch.softplus(x, 2., 1.), torch.hardshrink(x), torch.softshrink(x), torch.threshold(x, 0.5, 7), torch.glu(image, 1)
x.asinh(), (x * 1e30).asinh(), (x * 1e-9).asinh() * 1e9, (x * 0).asinh(), (x + 2).acosh(), (x / 2).atanh(), x.logit(), x.logit(0.1), x.deg2rad(), x.rad2deg()
(x * 0 + 3e38).asinh(), (x * 0 + 3e38).acosh(), (x.to(7) * 0 + 710).cosh(), (x.to(7) * 0 - 710).sinh()
torch.logaddexp(x, y * 80), torch.logaddexp(x / 0, y / 0), torch.xlogy(n - 1, x), torch.fmax(x.log(), y.log()), torch.fmin(n, y), torch.rrelu(x)
torch.round(x, decimals=2), torch.round(x * 99, decimals=-1), torch.bucketize(n, torch.tensor([-1, 2, 3])), torch.bucketize(n, torch.tensor([-1., 2.]), out_int32=True, right=True)
torch.view_as_real(torch.view_as_complex(x[:, :2].contiguous()) * torch.polar(y[:2], y[1:])), torch.complex(x, x) * 2
torch.fake_quantize_per_tensor_affine(x, 0.01, 3, -128, 127), torch.fake_quantize_per_channel_affine(x, y.abs() / 50, n[0].to(3), 1, -8, 7)
torch.prelu(x, y), torch.dropout(x, 0.5, False))");
}

TEST(TorchOperators, Reductions) {
  ExpectEachSameAsLibTorch(R"(
(x > 0).sum(), n.to(1).sum(1), n.prod(), torch.sum(x, annotate(List[int], [])), n.to(3).cumsum(0), n.mean(dtype=7)
x[0, 0].sum(0), x[0, 0].softmax(0), x[0, 0].argmax(0), x[0, 0].sort(), x.argmax(), x.argmin(None, True)
x.any(), n.to(0).all(1), x[:0].any(), x[:0].all(0), (x > 0).max(1), x.topk(2), x.topk(1, 0, False), torch.max(x, n)
x.var(), x.var(1, False), x.std([0], correction=0.5, keepdim=True), torch.var_mean(x, 1), torch.std_mean(x)
x.logsumexp(1), (x / 0).logsumexp(0), torch.norm(x, 1), torch.norm(x, 3, [1]), torch.linalg_vector_norm(x, inf), torch.linalg_vector_norm(x, 0)
x.aminmax(), n.aminmax(dim=1), torch.count_nonzero(n - 1), torch.count_nonzero(x > 0, 1), image.cumprod(2), n.to(1).cumprod(-1), x[0, 0].cumprod(0)
torch.cosine_similarity(x, y), torch.cosine_similarity(x, x * 0, 0), torch.pairwise_distance(x, y, 1., 0.1, True), torch.cdist(image, image[0, 0], 3.)
torch._weight_norm(image, image[:, :, :1, :1], 1), torch._weight_norm(x, x[:, :1], 0)
torch.layer_norm(x, [3], None, y), torch.rms_norm(x, [3]), torch.layer_norm(x.to(15), [3], y, y)
torch.batch_norm(x, None, None, y, y.abs(), False, 0.1, 1e-5, True), torch.instance_norm(x[:, :, None], None, y, y, y.abs(), False, 0.1, 1e-5, True)
torch.batch_norm(image.view(2, 3, 2, 1, 2, 1, 5, 1), y, y, None, None, True, 0.1, 1e-5, True)
torch.batch_norm(image.view(2, 3, 20), y, y, None, None, True, 0.1, 1e-5, True))");
}

TEST(TorchOperators, Products) {
  ExpectEachSameAsLibTorch(R"(
x @ y, y @ self.w, y.dot(y), torch.mv(x, y), torch.outer(y, n[0]), n.to(1) @ n.to(1).t(), torch.linear(y, self.w, y), torch.linear(x, y)
torch.addmm(x, x, self.w, beta=2, alpha=0.5), torch.addmm(x.log(), x, self.w, beta=0), torch.addmv(y, self.w, y)
torch.tensordot(image[0], image[0, :2].transpose(1, 2), [1, -1], [2, 1]), torch.bilinear(x, x[:, :2], image[0, :, :3, :2], image[0, :, 0, 0])
torch.einsum("ij,jk,k->i", [x, self.w, y]), torch.einsum("ji", [x]), torch.einsum("a...c, a...c -> ...", [image, image]), torch.einsum("ij,k", [x, y])
torch.scaled_dot_product_attention(image, image * 2, image), torch.scaled_dot_product_attention(image, image, image, None, 0., True, scale=0.3)
torch.scaled_dot_product_attention(image, image, image, image[0, 0, :, :1] > 0), torch.scaled_dot_product_attention(image, image, image, image[0, 0, :, :5])
torch.scaled_dot_product_attention(image, image[:, :2], image[:, 2:], enable_gqa=True), torch._safe_softmax(x / 0 - inf, 1))");
  const std::string layer = R"(
w = (image.flatten().repeat(2) / 4)[:108].view(18, 6)
b = w[:, 0]
s = image[0]
p = w[:6]
q = b[:6]
hidden = s[:, :, 0] > 1.5
)";
  ExpectSameAsLibTorch(layer +
                       "return torch._native_multi_head_attention(s, s * 2, s, 6, 2, w, b, p, q, "
                       "hidden, True, True, 1)");
  ExpectSameAsLibTorch(layer +
                       "return [torch._transformer_encoder_layer_fwd(s, 6, 3, w, b, p, q, first, "
                       "first, 1e-5, q, q, q, q, w, b, w.t(), q) for first in [False, True]]");
}

TEST(TorchOperators, Windows) {
  ExpectEachSameAsLibTorch(R"(
torch.conv2d(image, image[:, :, :2, :4], None, [1, 1], "same", [2, 1]), torch.conv1d(x, x[None, :, :2])
torch.avg_pool2d(image, [3, 3], [2, 2], [1, 1], True, False, 5), torch.avg_pool2d(image, [2], [2], [0], True, True, 3)
torch.max_pool2d(image, [6, 7], [2, 2], [0, 0], [1, 1], True)
torch.avg_pool2d(image, [6, 7], [2, 2], [0, 0], True), torch.avg_pool2d(image, [8, 3], [2, 2], [1, 1], True), torch.avg_pool2d(image, [8, 3], [2, 2], [1, 1], True, False)
torch.adaptive_avg_pool2d(image, [3, 4]), torch.adaptive_avg_pool1d(x, [5]), torch.adaptive_max_pool2d(image[0], [2, 4])[0]
[torch.upsample_nearest2d(image, None, [s, s]) for s in [0.6, 1.1, 1.7, 2.1, 2.5, 3.]]
[torch._upsample_nearest_exact2d(image, None, [s, s]) for s in [0.6, 1.1, 1.7, 2.1, 2.5, 3.]]
[torch.upsample_bilinear2d(image, None, False, [s, s]) for s in [0.6, 1.1, 1.7, 2.1, 1.41421356]]
torch.upsample_bilinear2d(image, None, True, [1.7, 0.3])
[torch.upsample_bicubic2d(image, None, s in [2.5, 0.2], [s, 1.3]) for s in [0.5, 1.1, 2.5, 0.2]]
[torch._upsample_bilinear2d_aa(image, None, s > 2, [s, 0.5]) for s in [0.5, 1.1, 2.5]]
[torch._upsample_bicubic2d_aa(image, size, False, None) for size in [[2, 4], [5, 9], [1, 1]]]
torch.max_pool2d_with_indices(image.round(), [3, 2], [2, 1], [1, 1], [1, 2], True), torch.max_pool1d_with_indices(x, [2]), torch.adaptive_max_pool2d(image.round(), [3, 4])
torch.max_unpool2d(image[:, :, :2, :3], torch.max_pool2d_with_indices(image, [2])[1], [5, 6]), torch.max_pool3d_with_indices(image, [2])
torch.im2col(image, [2, 3], [2, 1], [1, 0], [1, 2]), torch.im2col(image[0], [2, 2], [1, 1], [0, 0], [1, 1]), torch.col2im(image.view(1, 12, 10), [4, 4], [3, 2], [1, 1], [0, 1], [1, 1])
[torch.grid_sampler(image, image.view(1, 6, 10, 2) * 1.7, k % 2, k % 3, k > 5) for k in range(12)]
torch.grid_sampler(image.view(2, 1, 2, 5, 6), image.view(2, 2, 2, 5, 3), 0, 0, False)
torch.affine_grid_generator(x[None], [1, 2, 3, 4], False), torch.affine_grid_generator(image[0, :, :3, :4], [4, 1, 2, 3, 4], True))");
}

TEST(TorchOperators, RecurrentLayers) {
  const std::string tensors = R"(
pool = image.flatten().repeat(2) / 2
s = pool[:24].view(4, 2, 3)
h = pool[7:31].view(4, 2, 3)
)";
  for (const auto& [name, gates] :
       {std::pair("rnn_tanh", 1), {"rnn_relu", 1}, {"gru", 3}, {"lstm", 4}}) {
    const auto state = [&](const std::string& h) {
      return gates == 4 ? StrFormat("[{0}, -{0}]", h) : h;
    };
    ExpectSameAsLibTorch(tensors + StrFormat(R"(
w = pool[:{1} * 18].view(-1, 6)
first = [w[:, :3], w[:, 3:], w[:, 0], w[:, 4]]
second = [w, w[:, 1:4], w[:, 2], w[:, 5]]
weights = first + [-p for p in first] + second + [-p for p in second]
deep = torch.{0}(s, {2}, weights, True, 2, 0.5, False, True, False)
plain = torch.{0}(s.transpose(0, 1), {3}, first[:2], False, 1, 0., False, False, True)
return deep, plain, torch.{0}_cell(x, {4}, first[0], first[1], first[2], first[3]))",
                                             name, gates, state("h"), state("h[:1]"),
                                             state("h[0]")));
  }
  ExpectSameAsLibTorch(tensors + R"(
w = pool[:72].view(12, 6)
weights = [w[:, :3], w[:, 4:], w[:2, :3]]
return torch.lstm(s, [h[:1, :, :2], h[1:2]], weights, False, 1, 0., False, False, False))");
}

// At these sizes a product in f32 falls short of the whole number that it should be.
TEST(TorchOperators, FindTheNearestElementInFloats) {
  ExpectSameAsLibTorch(R"(
results = annotate(List[Tensor], [])
for size in [2, 14, 26, 62]:
  for m in [22, 41, 46, 82]:
    line = image.view(1, 1, -1)[:, :, :size]
    results += [torch.upsample_nearest1d(line, [m]), torch._upsample_nearest_exact1d(line, [m])]
return results)");
}

TEST(TorchOperators, Movement) {
  ExpectEachSameAsLibTorch(R"(
x.squeeze(0), x[0, 0].flatten(), x.t(), x.mT, image.movedim(1, -1), image.unfold(2, 2, 3), x[:, -9:9:2], x.split(2, 1), y.chunk(2), x[:0].chunk(2)
torch.meshgrid([y, x[:, 0]], indexing="xy"), torch.meshgrid([y, y], indexing="ij"), torch.select_scatter(x, y, 0, 1), torch.slice_scatter(x, x[:, :2], 1, 0, 3, 2)
torch.cat([x, n, torch.zeros([0], dtype=7)]), torch.stack([x[0, 0].to(5), n[0, 0]]), y.repeat(2, 2), x.tile([2]), x.repeat_interleave(2), x.repeat_interleave(torch.tensor([0, 2, 1]), 1)
torch.pad(x, [1, -1, -1, 2], "constant", 3.), torch.pad(image, [-1, 2, 3, -2], "reflect"), torch.pad(image, [-1, 2, 1, 0], "circular"), torch.pad(x, [2, 1], "replicate")
x.roll(1), x.roll([-4, 2], [1, 0]), image.tril(1), image.triu(-2), torch.channel_shuffle(image, 2), torch.pixel_shuffle(image[0], 2)
image[:, n.abs() % 4, :, n], image[:, :, n, n[0]], image[:, n % 4], x[torch.tensor([True, False])], x[torch.eye(2, 3) > 0]
image.diagonal(-2, 2, 1), image.diagonal(1, 1, 3), x.diagonal(5), torch.diagonal_scatter(x, y[:2], 1), image.tensor_split(4, -1), x.tensor_split([2, 1, 7], 1)
torch.hstack([y, n[0, 0]]), torch.hstack([x, n]), torch.vstack([y, x]), torch.permute_copy(x, [1, 0]), torch.split_with_sizes_copy(y, [1, 2]), torch.view_copy(x, [6])
torch.take_along_dim(x, n[:1] % 3, 1), torch.take_along_dim(x, n % 6), torch.masked_select(x, self.w[0] > 0), torch.nonzero(self.w > 0), torch.nonzero_numpy(self.w.round())
[torch.embedding_bag(self.w, n.flatten() % 3, torch.tensor([0, 2, 2]), False, mode, False, None, False, 2)[0] for mode in range(3)]
torch.embedding_bag(self.w, n.flatten() % 3, torch.tensor([0, 4, 6]), False, 0, False, x.flatten(), True)[0]
torch.index_put(x, [x > 0], y[0]), torch.index_put(x, [n % 2, n % 3], x, True), torch.one_hot(n.abs(), 5)
torch.scatter(x, 1, n[:, :1] % 3, 2.), torch.scatter(x > 0, 1, n[:, :2] % 3, n > 0), torch.index_fill(x, 1, n[0, 1], 9), torch.index_add(x, 1, n[0] % 3, x, alpha=2)
torch.arange(5), torch.arange(1, 2, 0.3), torch.arange(5, -1, -2, dtype=3), torch.linspace(0, 1, 7), torch.full([2], 1), torch.full([2], True), torch.scalar_tensor(2)
torch.tensor([[1.5], [2.]]), torch.tensor(3), torch.as_tensor(x, dtype=7), torch.zeros_like(n), x.new_ones([2]), x.new_zeros([1], dtype=4), x.to(n), ops.prim.NumToTensor(0.1))");
}

}  // namespace
}  // namespace lockstep
