// The operators on floats that ONNX Runtime's optimisers fuse others into.
#include <ranges>

#include "runtime_under_test/converters/common/arithmetic.h"
#include "runtime_under_test/converters/common/composites.h"
#include "runtime_under_test/converters/common/term.h"
#include "runtime_under_test/converters/onnx/windows.h"

namespace lockstep::runtime::onnx_reader {
namespace {

Term InverseRootOfMean(Term squares, const Ints& axes, double epsilon) {
  return Apply(Op::kRsqrt, Reduce(Op::kReduceMean, squares, axes) + epsilon);
}

Values SimplifiedLayerNormalization(Call& call) {
  const std::optional<Setting> axis = call.Peek("axis");
  const std::optional<Setting> epsilon = call.Peek("epsilon");
  const ValueId y = call.As("RMSNormalization", call.Inputs()).front();
  if (call.output_count < 2) return {y};
  const Term x = Term(call.to, call[0]).As(DType::kF32);
  const int64_t first = PositiveAxis(axis ? std::get<int64_t>(*axis) : -1, call.rank());
  return {y, InverseRootOfMean(x * x, AllAxes(call.rank(), first),
                               epsilon ? std::get<double>(*epsilon) : 1e-5F)
                 .id};
}

// Its results are y, the mean, the inverse deviation and the sum.
Values SkipNormalization(Call& call) {
  Importer& to = call.to;
  const double epsilon = call.Real("epsilon", 1e-12F);
  std::vector<std::optional<ValueId>> operands = {WithRank(to, call[0], 3),
                                                  WithRank(to, call[1], 3)};
  for (size_t i = 2; i < call.input_count(); ++i) operands.push_back(call.Optional(i));
  Values results = AddComposite(to, call.op, operands,
                                {{Attr::kEpsilon, epsilon}, {Attr::kSum, call.output_count > 1}});
  for (ValueId& result : results) result = Reshape(to, result, call.shape());
  if (call.output_count < 2) return results;
  const Ints last = {call.rank() - 1};
  const Term sum = Term(to, results[1]).As(DType::kF32);
  const Term mean = Reduce(Op::kReduceMean, sum, last);
  const Term deviation = call.op == Op::kSkipLayerNorm ? sum - mean : sum;
  return {results[0], mean.id, InverseRootOfMean(deviation * deviation, last, epsilon).id,
          results[1]};
}

// Its results are y, the number of tokens that each row of the mask keeps, and the sum.
Values EmbedLayerNormalization(Call& call) {
  Importer& to = call.to;
  if (call.rank() != 2) Fail("the ids are {}, not [batch, tokens]", call.shape());
  call.Ignore({"mask_index_type"});
  const Shape tokens = call.shape();
  const ValueId places = BroadcastTo(to, call.Has(8) ? call[8] : Iota(to, tokens[1]), tokens);
  Values results = AddComposite(
      to, Op::kEmbedLayerNorm,
      {call[2], call[0], call[3], places, call[5], call[6], call.Optional(4), call.Optional(1)},
      {{Attr::kEpsilon, call.Real("epsilon", 1e-12F)}, {Attr::kSum, call.output_count > 2}});
  const ValueId mask = call.Has(7) ? call[7] : BroadcastTo(to, ScalarLike(to, call[0], 0), tokens);
  const Term kept = Apply(Op::kEqual, Term(to, mask), 1).As(DType::kI32);
  results.insert(results.begin() + 1, Reduce(Op::kReduceSum, kept, {1}, false).id);
  return results;
}

template <Approximation kApproximation>
Values GeluOfSum(Call& call) {
  return call.to.AddNode(call.Has(1) ? Op::kBiasGelu : Op::kGelu, call.Inputs(),
                         {{Attr::kApproximation, kApproximation}});
}

Values QuickGelu(Call& call) {
  const double alpha = call.Real("alpha", 1.702F);
  if (alpha == 1) return call.to.AddNode(Op::kSilu, {call[0]});
  return call.to.AddNode(Op::kQuickGelu, {call[0]}, {{Attr::kAlpha, alpha}});
}

Values FusedMatMul(Call& call) {
  Importer& to = call.to;
  const double alpha = call.Real("alpha", 1);
  const auto factor = [&](size_t input, std::string_view transposes, std::string_view moves_batch) {
    ValueId x = alpha == 1 ? call[input] : Widened(to, call[input]);
    if (call.Flag(moves_batch)) x = MoveAxis(to, x, 0, -2);
    return call.Flag(transposes) && to.RankOf(x) > 1 ? MoveAxis(to, x, -1, -2) : x;
  };
  const ValueId a = factor(0, "transA", "transBatchA");
  const Term y(to, MatMul(to, a, factor(1, "transB", "transBatchB")));
  return {(alpha == 1 ? y : y * alpha).As(call.dtype()).id};
}

// `numbers` are the activation's own attributes, in their order.
ValueId Activated(Call& call, ValueId x, const Reals& numbers) {
  Importer& to = call.to;
  const std::string name = call.Find<std::string>("activation").value_or("");
  const auto number = [&](size_t i) {
    if (i >= numbers.size()) Fail("the activation {} lacks a parameter", name);
    return numbers[i];
  };
  if (name.empty()) return x;
  if (name == "Clip") return Clamp({to, x}, number(0), number(1)).id;
  if (name == "LeakyRelu") return to.Add(Op::kLeakyRelu, {x}, {{Attr::kAlpha, number(0)}});
  if (name == "Elu") return to.Add(Op::kElu, {x}, {{Attr::kAlpha, number(0)}});
  if (name == "HardSigmoid") {
    return to.Add(Op::kHardSigmoid, {x}, {{Attr::kAlpha, number(0)}, {Attr::kBeta, number(1)}});
  }
  constexpr auto kPlain = std::to_array<std::string_view>(
      {"Relu", "Tanh", "Sigmoid", "HardSwish", "Softplus", "Softsign"});
  if (!std::ranges::contains(kPlain, name)) Fail("unsupported activation {:?}", name);
  return call.As(name, {x}).front();
}

Values FusedConv(Call& call) {
  Values operands = {call[0], call[1]};
  if (call.Has(2)) operands.push_back(call[2]);
  ValueId y = Convolve(call, operands);
  if (call.Has(3)) y = call.to.Add(Op::kAdd, {y, call[3]});
  return {Activated(call, y, call.Find<Reals>("activation_params").value_or(Reals()))};
}

Values FusedGemm(Call& call) {
  Reals numbers;
  for (const char* name : {"activation_alpha", "activation_beta"}) {
    if (const std::optional<double> number = call.Find<double>(name)) numbers.push_back(*number);
  }
  return {Activated(call, call.As("Gemm", call.Inputs()).front(), numbers)};
}

}  // namespace

std::span<const Operator> RuntimeFusedOperators() {
  using enum Approximation;
  static constexpr auto kTable = std::to_array<Operator>({
      // It is in the default domain, though ONNX does not define it.
      {"SimplifiedLayerNormalization", 1, 2, 2, kFloats, SimplifiedLayerNormalization},
      {"com.microsoft.SkipLayerNormalization", 0, 3, 5, kFloats, SkipNormalization,
       Op::kSkipLayerNorm},
      {"com.microsoft.SkipSimplifiedLayerNormalization", 0, 3, 4, kFloats, SkipNormalization,
       Op::kSkipRmsNorm},
      {"com.microsoft.EmbedLayerNormalization", 0, 7, 9, {DType::kI32}, EmbedLayerNormalization},
      {"com.microsoft.Gelu", 0, 1, 1, kFloats, GeluOfSum<kNone>},
      {"com.microsoft.BiasGelu", 0, 2, 2, kFloats, GeluOfSum<kNone>},
      {"com.microsoft.FastGelu", 0, 1, 2, kFloats, GeluOfSum<kTanh>},
      {"com.microsoft.QuickGelu", 0, 1, 1, kFloats, QuickGelu},
      {"com.microsoft.FusedMatMul", 0, 2, 2, kFloats, FusedMatMul},
      {"com.microsoft.FusedConv", 0, 2, 4, kFloats, FusedConv},
      {"com.microsoft.FusedGemm", 0, 2, 3, kFloats, FusedGemm},
  });
  return kTable;
}

}  // namespace lockstep::runtime::onnx_reader
