// Operators along a sequence: the recurrences of state-space models, and the Fourier transform.
#include <numbers>

#include "specs/ops/composites/decompositions.h"
#include "specs/types/number_format.h"

namespace lockstep::composites {
namespace {

// The decomposition has a dozen steps for each token, and a matrix of N by N.
constexpr int64_t kMostTokens = 1024;
constexpr int64_t kMostSamples = 2048;

Expr ZerosOf(Decomposition& d, DType dtype, Shape shape) {
  return d.Constant({dtype, std::move(shape)}, [](int64_t) { return 0.0; });
}

int64_t DilationOf(const Attributes& attributes) {
  const Ints& dilations = attributes.List(Attr::kDilations);
  return dilations.empty() ? 1 : dilations.front();
}

}  // namespace

void LinearAttention(Decomposition& d) {
  const Sizes& n = d.sizes();
  Require(n['T'] > 0 && n['T'] <= kMostTokens, rule::kComposite, "it has {} tokens, not 1 to {}",
          n['T'], kMostTokens);
  const int64_t per_group = HeadsPerGroup(d);
  const double scale = ScaleOf(d);
  // A kernel may order the factors of a term otherwise, and so overflow or underflow elsewhere.
  const Allowance of_operand = {.roundings = 2, .underflows = 0x1p48, .limit = 0x1p24};
  const auto real = [&](std::string_view name) {
    return d[name].As(DType::kF32).Allowing(of_operand);
  };
  const Expr queries = real("query") * scale;
  const Expr keys = real("key");
  const Expr values = real("value");
  std::optional<Expr> gates;
  std::optional<Expr> rates;
  if (d.Flag(Attr::kGated)) gates = d["decay"].As(DType::kF32)(Op::kExp).Allowing(of_operand);
  if (d.Flag(Attr::kDelta)) rates = real("rate");

  Expr state = d.Flag(Attr::kCached) ? real("state")
                                     : ZerosOf(d, DType::kF32, {n['B'], n['G'], n['D'], n['V']});
  std::vector<Expr> outputs;
  for (int64_t t = 0; t < n['T']; ++t) {
    const auto token = [&](Expr x, int64_t heads, int64_t rows, int64_t columns) {
      return x.Sliced(1, t, 1).Reshaped({n['B'], heads, rows, columns});
    };
    if (gates) state = state * token(*gates, n['G'], gates->shape().back(), 1);
    const Expr key = token(keys, n['G'], 1, n['D']);
    Expr update = token(values, n['G'], 1, n['V']);
    if (rates) {
      update = (update - key(Op::kMatMul, {state})) * token(*rates, rates->shape().back(), 1, 1);
    }
    state = state + key.Reshaped({n['B'], n['G'], n['D'], 1}) * update;
    state = state.Allowing({.roundings = 2, .limit = 0x1p48});
    outputs.push_back(token(queries, n['G'], per_group, n['D'])(Op::kMatMul, {state})
                          .Reshaped({n['B'], 1, n['H'], n['V']}));
  }
  d.Return(Joined(outputs, 1).As(d.dtype()));
  d.Return(state.As(d.dtype()));
}

void CausalConvSizes(Sizes& sizes, const Attributes& attributes) {
  Require(sizes['K'] > 0 && DilationOf(attributes) > 0, rule::kComposite,
          "{} weights, with dilation {}", sizes['K'], DilationOf(attributes));
  sizes.Set('H', (sizes['K'] - 1) * DilationOf(attributes));
}

void CausalConv(Decomposition& d) {
  const Sizes& n = d.sizes();
  const Expr state =
      d.Flag(Attr::kCached) ? d["state"] : ZerosOf(d, d.dtype(), {n['B'], n['C'], n['H']});
  const Expr samples = Joined({state, d["x"]}, 2);
  // A kernel may skip the zeros of an absent state, whatever their weights are.
  const Expr weights = d["weights"].Allowing({.limit = LargestOf(d.dtype())});
  std::vector<Expr> parameters = {weights.Reshaped({n['C'], 1, n['K']})};
  if (d.Flag(Attr::kBiased)) parameters.push_back(d["bias"]);
  const Expr y =
      samples(Op::kConv, parameters,
              {{Attr::kGroups, n['C']}, {Attr::kDilations, d.attributes().List(Attr::kDilations)}});
  d.Return(d.Flag(Attr::kSilu) ? y(Op::kSilu) : y);
  d.Return(samples.Sliced(2, n['L'], n['H']));
}

// It is computed in f64, so that the allowance alone is its error. A fast transform of M points is
// off by under 7u log2(M) of the result's norm (Higham, theorem 24.2). Bluestein's algorithm makes
// three of them, with M below 4N. That norm is at most sqrt(2N) times the largest part of a result.
void Dft(Decomposition& d) {
  const int64_t n = d.sizes()['N'];
  Require(n > 0 && n <= kMostSamples, rule::kComposite, "it has {} samples, not 1 to {}", n,
          kMostSamples);
  const int64_t last = d["real"].rank() - 1;
  const Expr x = d.Flag(Attr::kComplex) ? Joined({d["real"], d["imaginary"]}, last) : d["real"];
  const int64_t terms = x.shape().back();
  const auto count = static_cast<double>(n);
  const double u = FormatOf(d.dtype() == DType::kF64 ? DType::kF64 : DType::kF32).unit_roundoff;
  const Expr samples = x.Allowing(
      {.sum_roundings = 2 * count, .limit = LargestSumOf(d.dtype()) / (16 * count * count)});

  const bool inverse = d.Flag(Attr::kInverse);
  const Expr factors = d.Constant({DType::kF64, {terms, 2 * n}}, [=](int64_t i) {
    const int64_t row = i / (2 * n);
    const int64_t column = i % (2 * n);
    const double turns = static_cast<double>(row % n * (column % n) % n) / count;
    const double angle = (inverse ? 2 : -2) * std::numbers::pi * turns;
    double factor = std::cos(angle);
    if ((row < n) != (column < n)) factor = row < n ? std::sin(angle) : -std::sin(angle);
    return inverse ? factor / count : factor;
  });
  const Expr y =
      samples.Reshaped({ElementCount(x.shape()) / terms, terms})
          .As(DType::kF64)(Op::kMatMul, {factors})
          .As(d.dtype())
          .Allowing({.underflows = 4 * count * count,
                     .share_of_row = 21 * u * std::log2(4 * count) * std::sqrt(2 * count)});
  d.Return(y.Sliced(1, 0, n).Reshaped(d["real"].shape()));
  d.Return(y.Sliced(1, n, n).Reshaped(d["real"].shape()));
}

}  // namespace lockstep::composites
