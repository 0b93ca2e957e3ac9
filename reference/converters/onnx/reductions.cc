// Reductions, norms and products of matrices.
#include <algorithm>
#include <array>
#include <ranges>

#include "reference/converters/onnx/emitter.h"

namespace lockstep::onnx_writer {
namespace {

Tensors Reduce(Emitter& e, std::string_view op_type) {
  const Ints& axes = e.attributes.List(Attr::kAxes);
  const bool keep_dims = e.attributes.Flag(Attr::kKeepDims);
  const Op op = e.node.op;
  const int64_t since = op == Op::kReduceSum ? 13 : 18;
  e.Require(op != Op::kReduceMean || e.x.element_count() > 0, "the mean of nothing is undefined");
  if (axes.empty()) {
    e.Require(e.opset >= since, "no axes mean all axes");
    return {e.Emit(op_type, e.operands, {{"noop_with_empty_axes", 1}})};
  }
  const bool spatial = keep_dims && axes.front() == 2 && std::ssize(axes) == e.x.rank() - 2;
  if (e.synonyms() && spatial && (op == Op::kReduceMean || op == Op::kReduceMax)) {
    return {e.Emit(op == Op::kReduceMean ? "GlobalAveragePool" : "GlobalMaxPool", e.operands)};
  }
  const OnnxAttributes attrs = {{"keepdims", int64_t{keep_dims}}};
  if (e.implied() && std::ssize(axes) == e.x.rank()) return {e.Emit(op_type, e.operands, attrs)};
  return {e.EmitWithAxes(op_type, since, e.operands[0], e.Axes(axes), attrs)};
}

int64_t AxisOf(const Emitter& e) { return e.Axis(e.axis()); }

Tensors ArgExtremum(Emitter& e, std::string_view op_type) {
  OnnxAttributes attrs = {{"axis", AxisOf(e)},
                          {"keepdims", int64_t{e.attributes.Flag(Attr::kKeepDims)}}};
  if (!e.rare() || e.opset < 12) return {e.Emit(op_type, e.operands, attrs, DType::kI64)};
  // The first extreme element is the last one of the reversed axis.
  const int64_t axis = e.axis();
  attrs.emplace_back("select_last_index", 1);
  const TensorIndex last = e.Emit(op_type, {e.Reverse(e.operands[0], axis)}, attrs, DType::kI64);
  return {e.Emit("Sub", {e.Scalar(e.x.shape[axis] - 1), last})};
}

Tensors TopK(Emitter& e, std::string_view op_type) {
  OnnxAttributes attrs = {{"axis", AxisOf(e)},
                          {"largest", int64_t{!e.attributes.Flag(Attr::kSmallest)}}};
  if (!e.attributes.Flag(Attr::kSorted)) attrs.emplace_back("sorted", 0);
  return e.EmitMany(op_type, {e.operands[0], e.Sizes({e.attributes.Int(Attr::kK)})}, attrs,
                    {std::nullopt, DType::kI64});
}

Tensors CumSum(Emitter& e, std::string_view op_type) {
  return {e.Emit(op_type, {e.operands[0], e.Scalar(AxisOf(e))},
                 {{"exclusive", int64_t{e.attributes.Flag(Attr::kExclusive)}},
                  {"reverse", int64_t{e.attributes.Flag(Attr::kReverse)}}})};
}

Tensors Softmax(Emitter& e, std::string_view op_type) {
  const auto later = std::span(e.x.shape).subspan(e.axis() + 1);
  e.Require(e.opset >= 13 || ElementCount(later) == 1,
            "before opset 13 it takes in all later axes");
  return {e.Emit(op_type, e.operands, {{"axis", AxisOf(e)}})};
}

// ONNX needs a scale, and mostly a bias. Its statistics are f32 unless `stash_type` says otherwise.
OnnxAttributes CompleteNorm(Emitter& e, const Shape& parameters, size_t operands) {
  while (e.operands.size() < operands) {
    e.operands.push_back(e.Filled(e.x.dtype, parameters, e.operands.size() == 1 ? 1 : 0));
  }
  OnnxAttributes attrs = {{"epsilon", e.Real(Attr::kEpsilon)}};
  if (e.x.dtype == DType::kF64 && (e.node.op == Op::kRmsNorm || e.node.op == Op::kGroupNorm)) {
    attrs.emplace_back("stash_type", DType::kF64);
  }
  return attrs;
}

Tensors NormOverLastAxes(Emitter& e, std::string_view op_type) {
  const bool centres = e.node.op == Op::kLayerNorm;
  e.Require(!centres || e.x.dtype != DType::kF64, "LayerNormalization has no f64 statistics");
  const int64_t axis = e.axis();
  Shape row(e.x.shape.begin() + axis, e.x.shape.end());
  OnnxAttributes attrs = CompleteNorm(e, row, 2);
  attrs.emplace_back("axis", e.Axis(axis));
  if (e.synonyms()) {
    row.insert(row.begin(), axis, 1);
    for (TensorIndex& parameter : e.operands | std::views::drop(1))
      parameter = e.Reshape(parameter, row);
  }
  // A model that was exported for training also has the mean and the inverse deviation as outputs.
  std::vector<std::optional<DType>> results = {std::nullopt};
  if (centres && e.rare()) results.resize(3, DType::kF32);
  return {e.EmitMany(op_type, e.operands, attrs, results).front()};
}

Tensors NormOfChannels(Emitter& e, std::string_view op_type) {
  e.Require(e.x.rank() >= 3 || e.node.op == Op::kBatchNorm, "it needs a spatial axis");
  OnnxAttributes attrs = CompleteNorm(e, {e.x.shape[1]}, 3);
  if (e.node.op == Op::kGroupNorm)
    attrs.emplace_back("num_groups", e.attributes.Int(Attr::kGroups));
  if (e.node.op == Op::kBatchNorm && e.rare() && e.opset >= 15 && kHalves.contains(e.x.dtype)) {
    for (TensorIndex& parameter : e.operands | std::views::drop(1))
      parameter = e.Cast(parameter, DType::kF32);
  }
  return {e.Emit(op_type, e.operands, attrs)};
}

// LpNormalization has no epsilon.
Tensors L2Norm(Emitter& e, std::string_view op_type) {
  e.Require(!kHalves.contains(e.x.dtype), "the norm would be rounded to 16 bits");
  const TensorIndex norm = e.EmitWithAxes(op_type, 18, e.operands[0], {AxisOf(e)});
  const TensorIndex least = e.Filled(e.x.dtype, {}, e.attributes.Real(Attr::kEpsilon));
  return {e.Emit("Div", {e.operands[0], e.Emit("Max", {norm, least})})};
}

Tensors LocalResponse(Emitter& e, std::string_view op_type) {
  e.Require(e.x.rank() >= 3, "it needs a spatial axis");
  const int64_t size = e.attributes.Int(Attr::kSize);
  // ONNX puts the odd channel of an even window after the centre, and we put it before.
  const auto mirror = [&](TensorIndex index) {
    return size % 2 == 0 ? e.Reverse(index, 1) : index;
  };
  return {mirror(e.Emit(op_type, {mirror(e.operands[0])},
                        {{"size", size},
                         {"alpha", e.Real(Attr::kAlpha)},
                         {"beta", e.Real(Attr::kBeta)},
                         {"bias", e.Real(Attr::kBias)}}))};
}

Tensors Gemm(Emitter& e) {
  OnnxAttributes attrs;
  if (e.Uses(Respelling::kOtherLayout)) {
    for (size_t i = e.rare() ? 0 : 1; i < 2; ++i) {
      e.operands[i] = e.Emit("Transpose", {e.operands[i]});
      attrs.emplace_back(i == 0 ? "transA" : "transB", 1);
    }
  }
  if (e.operands.size() == 3 && e.synonyms())
    e.operands[2] = e.Reshape(e.operands[2], {1, e.y.shape[1]});
  return {e.Emit("Gemm", e.operands, attrs)};
}

Tensors MatMul(Emitter& e, std::string_view op_type) {
  const bool biased = e.operands.size() == 3;
  const bool prefers_gemm = e.synonyms() || e.Uses(Respelling::kOtherLayout);
  if (e.y.rank() == 2 && (biased || prefers_gemm)) return Gemm(e);
  e.Require(!biased, "only Gemm has a bias, and it takes no batch");
  const Shape& right = e.TypeOf(1).shape;
  if (e.rare() && right.size() == 2 && right[1] == 1) {
    const TensorIndex vector = e.EmitWithAxes("Squeeze", 13, e.operands[1], {1});
    return {e.Reshape(e.Emit(op_type, {e.operands[0], vector}), e.y.shape)};
  }
  return {e.Emit(op_type, e.operands)};
}

}  // namespace

std::span<const Row> ReductionLowerings() {
  using enum Op;
  static constexpr auto kLowerings = std::to_array<Row>({
      {{kReduceSum}, "ReduceSum", Reduce},
      {{kReduceMean}, "ReduceMean", Reduce},
      {{kReduceProd}, "ReduceProd", Reduce},
      {{kReduceMax}, "ReduceMax", Reduce},
      {{kReduceMin}, "ReduceMin", Reduce},
      {{kCumSum}, "CumSum", CumSum},
      {{kArgMax}, "ArgMax", ArgExtremum},
      {{kArgMin}, "ArgMin", ArgExtremum},
      {{kTopK}, "TopK", TopK},
      {{kSoftmax}, "Softmax", Softmax},
      {{kLogSoftmax}, "LogSoftmax", Softmax},
      {{kLayerNorm}, "LayerNormalization", NormOverLastAxes},
      {{kRmsNorm}, "RMSNormalization", NormOverLastAxes},
      {{kGroupNorm}, "GroupNormalization", NormOfChannels},
      {{kInstanceNorm}, "InstanceNormalization", NormOfChannels},
      {{kBatchNorm}, "BatchNormalization", NormOfChannels},
      {{kL2Norm}, "ReduceL2", L2Norm},
      {{kLocalResponseNorm}, "LRN", LocalResponse},
      {{kMatMul}, "MatMul", MatMul},
  });
  return kLowerings;
}

}  // namespace lockstep::onnx_writer
