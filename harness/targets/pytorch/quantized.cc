// PyTorch's quantised tensor types are deprecated, so this follows the definition on plain ones.
#include <ATen/Functions.h>

#include "harness/targets/pytorch/operators.h"
#include "specs/types/number_format.h"

namespace lockstep::pytorch {
namespace {

// Shaped to broadcast along the quantisation's axis.
template <class T>
at::Tensor Parameters(const std::vector<T>& values, const TensorType& type) {
  Shape shape(type.rank(), 1);
  if (type.quantization->axis) shape[*type.quantization->axis] = std::ssize(values);
  return at::from_blob(const_cast<T*>(values.data()), shape, c10::CppTypeToScalarType<T>::value);
}

at::Tensor Dequantized(const at::Tensor& x, const TensorType& type) {
  const at::Tensor steps = ToInt64(x).sub(Parameters(type.quantization->zero_points, type));
  return steps.to(at::kFloat).mul(Parameters(type.quantization->scales, type));
}

at::Tensor Stored(const at::Tensor& x, const TensorType& type, bool ties_away) {
  const at::Tensor quotient = x.div(Parameters(type.quantization->scales, type)).to(at::kDouble);
  const at::Tensor steps =
      ties_away ? quotient.abs().add(0.5).floor().copysign(quotient) : quotient.round();
  const at::Tensor stored = steps.nan_to_num(0)
                                .add(Parameters(type.quantization->zero_points, type))
                                .clamp(static_cast<double>(LowestInteger(type.dtype)),
                                       static_cast<double>(HighestInteger(type.dtype)));
  return FromInt64(stored.to(at::kLong), ScalarTypeOf(type.dtype));
}

}  // namespace

at::Tensor RoundedRows(const at::Tensor& rows, bool asymmetric) {
  const at::Tensor x = rows.to(at::kDouble);
  const at::Tensor high = (asymmetric ? x : x.abs()).amax(-1, true).clamp_min(0);
  const at::Tensor low = asymmetric ? x.amin(-1, true).clamp_max(0) : high.neg();
  const double last = asymmetric ? 255 : 254;
  const at::Tensor step = high.sub(low).div(last).masked_fill(high.eq(low), 1);
  const at::Tensor zero = low.neg().div(step).round();
  return x.div(step).round().add(zero).clamp(0, last).sub(zero).mul(step).to(at::kFloat);
}

// Unlike our runtime, this does round the data. So it tests the bound, and gives the error-ratio
// check a realistic error to compare with.
at::Tensor RunDynamicRange(const Graph& graph, const Node& node, Tensors operands) {
  at::Tensor& x = operands[0];
  if (x.numel() > 0) {
    x = node.op == Op::kMatMul ? RoundedRows(x, node.attributes.Flag(Attr::kAsymmetric))
                               : RoundedRows(x.flatten(1), false).reshape(x.sizes());
  }
  operands[1] = Dequantized(operands[1], graph.TypeOf(node.operands[1]));
  return RunPlain({node.op, std::move(operands), node.attributes, DType::kF32})[0];
}

at::Tensor RunQuantized(const Graph& graph, const Node& node, const Tensors& operands) {
  const auto type_of = [&](size_t operand) -> const TensorType& {
    return graph.TypeOf(node.operands[operand]);
  };
  Tensors real;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (type_of(i).quantization) {
      real.push_back(Dequantized(operands[i], type_of(i)));
    } else if (node.op == Op::kQuantize) {
      real.push_back(operands[i]);
    } else {
      const at::Tensor step =
          at::tensor(type_of(1).quantization->scales).mul(type_of(0).quantization->scales[0]);
      real.push_back(operands[i].to(at::kFloat).mul(step));
    }
  }
  if (node.op == Op::kDequantize) return real[0];
  const TensorType& result = graph.TypeOf(node.results[0]);
  if (node.attributes.Find(Attr::kTies)) {
    return Stored(real[0], result, node.attributes.Chosen<Ties>(Attr::kTies) == Ties::kAway);
  }
  return Stored(RunPlain({node.op, real, node.attributes, DType::kF32})[0], result, false);
}

}  // namespace lockstep::pytorch
