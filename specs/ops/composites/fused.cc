// Short runs of a transformer's layer, which optimisers make into one operator.
#include "specs/ops/composites/decompositions.h"

namespace lockstep::composites {
namespace {

// Three terms may be added in any order, which moves each by two roundings.
Expr SumInAnyOrder(const std::vector<Expr>& terms) {
  if (terms.size() == 2) return terms[0] + terms[1];
  const Allowance allowance = {.roundings = 2, .limit = LargestOf(terms[0].dtype()) / 4};
  return terms[0].Allowing(allowance) + terms[1].Allowing(allowance) + terms[2].Allowing(allowance);
}

void ReturnNormOf(Decomposition& d, Expr sum, Op norm, const std::vector<Expr>& parameters) {
  const double epsilon = d.attributes().Real(Attr::kEpsilon);
  d.Return(sum(norm, parameters, {{Attr::kAxis, 2}, {Attr::kEpsilon, epsilon}}));
  if (d.Flag(Attr::kSum)) d.Return(sum);
}

}  // namespace

void SkipNorm(Decomposition& d) {
  std::vector<Expr> terms = {d["x"], d["skip"]};
  if (d.Flag(Attr::kBiased)) terms.push_back(d["bias"]);
  const bool centres = d.op() == Op::kSkipLayerNorm;
  std::vector<Expr> parameters = {d["scale"]};
  if (centres && d.Flag(Attr::kShifted)) parameters.push_back(d["shift"]);
  ReturnNormOf(d, SumInAnyOrder(terms), centres ? Op::kLayerNorm : Op::kRmsNorm, parameters);
}

void EmbedLayerNorm(Decomposition& d) {
  const auto rows = [&](std::string_view table, std::string_view ids) {
    return d[table](Op::kGather, {d[ids]}, {{Attr::kAxis, 0}});
  };
  std::vector<Expr> terms = {rows("words", "word_ids"), rows("places", "place_ids")};
  if (d.Flag(Attr::kSegments)) terms.push_back(rows("segments", "segment_ids"));
  ReturnNormOf(d, SumInAnyOrder(terms), Op::kLayerNorm, {d["scale"], d["shift"]});
}

void BiasGelu(Decomposition& d) {
  d.Return((d["x"] + d["bias"])(Op::kGelu, {},
                                {{Attr::kApproximation, d.attributes().At(Attr::kApproximation)}}));
}

void QuickGelu(Decomposition& d) {
  const Expr x = d["x"];
  // A kernel may divide x by 1 + exp(-alpha * x).
  const Expr gate = (x * d.attributes().Real(Attr::kAlpha))(Op::kSigmoid);
  d.Return(x * gate.Allowing({.roundings = 1}));
}

}  // namespace lockstep::composites
