// The operators that stand for several of a graph's nodes.
#include <algorithm>
#include <array>

#include "reference/converters/onnx/emitter.h"

namespace lockstep::onnx_writer {
namespace {

struct FormulaOperator {
  std::string_view formula;
  std::string_view op_type;
  // The attributes that take the formula's parameters.
  std::string_view alpha;
  std::string_view beta;
  // An attribute that always has this value.
  std::pair<std::string_view, int64_t> fixed;
};

constexpr auto kFormulaOperators = std::to_array<FormulaOperator>({
    {"tan", "Tan"},
    {"asin", "Asin"},
    {"acos", "Acos"},
    {"sinh", "Sinh"},
    {"cosh", "Cosh"},
    {"asinh", "Asinh"},
    {"acosh", "Acosh"},
    {"atanh", "Atanh"},
    {"softsign", "Softsign"},
    {"mish", "Mish"},
    {"is_inf", "IsInf"},
    {.formula = "is_plus_inf", .op_type = "IsInf", .fixed = {"detect_negative", 0}},
    {.formula = "is_minus_inf", .op_type = "IsInf", .fixed = {"detect_positive", 0}},
    {"selu", "Selu", "alpha", "gamma"},
    {"celu", "Celu", "alpha"},
    {"shrink", "Shrink", "lambd", "bias"},
    {"thresholded_relu", "ThresholdedRelu", "alpha"},
    {"mean", "Mean"},
    {"gemm", "Gemm", "alpha", "beta"},
    {"log_sum_exp", "ReduceLogSumExp"},
    {.formula = "l1_normalization", .op_type = "LpNormalization", .fixed = {"p", 1}},
    {"l2_normalization", "LpNormalization"},
    {"hardmax", "Hardmax"},
    {"l1", "ReduceL1"},
    {"l2", "ReduceL2"},
    {"sum_square", "ReduceSumSquare"},
    {"log_sum", "ReduceLogSum"},
});

const FormulaOperator& OperatorOf(const FormulaUse& use) {
  return *std::ranges::find(kFormulaOperators, use.formula->name, &FormulaOperator::formula);
}

}  // namespace

bool HasOperatorFor(int64_t opset, const Graph& graph, const FormulaUse& use) {
  const std::string_view op_type = OperatorOf(use).op_type;
  const Shape& result = graph.TypeOf(graph.nodes()[use.nodes.back()].results.front()).shape;
  if (!OpsetHas(opset, op_type, graph.TypeOf(use.operands.front()).dtype)) return false;
  if (op_type == "Gemm") {
    const Node& product =
        *std::ranges::find(graph.nodes().subspan(use.nodes.front()), Op::kMatMul, &Node::op);
    // Only the bias is broadcast.
    return result.size() == 2 && graph.TypeOf(product.results.front()).shape == result;
  }
  // Before opset 13, Hardmax takes in all later axes.
  return op_type != "Hardmax" || opset >= 13;
}

TensorIndex WriteFormula(Emitter& e, const FormulaUse& use) {
  const auto& [formula, op_type, alpha, beta, fixed] = OperatorOf(use);
  const Ints& axes = use.parameters.axes;
  OnnxAttributes attrs;
  if (!alpha.empty()) attrs.emplace_back(alpha, static_cast<float>(use.parameters.alpha));
  if (!beta.empty()) attrs.emplace_back(beta, static_cast<float>(use.parameters.beta));
  if (!fixed.first.empty()) attrs.emplace_back(fixed.first, fixed.second);
  if (use.formula->operands == Formula::Operands::kAlongOneAxis) {
    attrs.emplace_back("axis", e.Axis(axes.front()));
  } else if (!axes.empty()) {
    const bool spatial = axes.front() == 2 && std::ssize(axes) == e.x.rank() - 2;
    if (spatial && (formula == "l1" || formula == "l2") &&
        OpsetHas(e.opset, "GlobalLpPool", e.x.dtype)) {
      return e.Emit("GlobalLpPool", e.operands, {{"p", formula == "l1" ? 1 : 2}});
    }
    if (!e.rare()) return e.EmitWithAxes(op_type, 18, e.operands[0], e.Axes(axes));
    const TensorIndex reduced =
        e.EmitWithAxes(op_type, 18, e.operands[0], e.Axes(axes), {{"keepdims", 0}});
    return e.EmitWithAxes("Unsqueeze", 13, reduced, axes);
  }
  return e.Emit(op_type, e.operands, attrs, e.y.dtype);
}

}  // namespace lockstep::onnx_writer
