#include "reference/converters/common/rewriter.h"

#include <algorithm>
#include <utility>

#include "reference/converters/common/constants.h"
#include "specs/ir/decompose.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

Tensor Rows(const Tensor& tensor, int64_t start, int64_t count) {
  const auto part = [&](auto& items, int64_t width) {
    items = {items.begin() + start * width, items.begin() + (start + count) * width};
  };
  TensorType type = tensor.type();
  std::vector<Scalar> scalars = ReadScalars(tensor);
  part(scalars, type.scalar_count() / type.shape[0]);
  type.shape[0] = count;
  if (type.quantization && type.quantization->axis == 0) {
    part(type.quantization->scales, 1);
    part(type.quantization->zero_points, 1);
  }
  return MakeTensor(type, scalars);
}

Shape ShapeOfScales(const TensorType& type) {
  const std::optional<int64_t> axis = type.quantization->axis;
  if (!axis) return {};
  Shape shape = {type.shape[*axis]};
  shape.resize(type.rank() - *axis, 1);
  return shape;
}

}  // namespace

Rewriter::Rewriter(const Graph& graph, const Node& original)
    : node(original), x(graph.TypeOf(original.operands[DataOperand(original.op)])) {
  for (ValueId& id : node.operands) {
    const Value& value = graph.values()[id];
    id = value.constant ? builder_.AddConstant(*value.constant, value.name)
                        : builder_.AddInput(value.type);
  }
  for (ValueId id : original.results) results.push_back(graph.TypeOf(id));
}

const Tensor* Rewriter::ConstantOf(ValueId id) const {
  const std::optional<Tensor>& constant = builder_.graph().values()[id].constant;
  return constant ? &*constant : nullptr;
}

std::vector<ValueId> Rewriter::AddNode(Op op, std::vector<ValueId> operands,
                                       Attributes attributes) {
  return builder_.AddNode(op, std::move(operands), std::move(attributes), node.name);
}

ValueId Rewriter::Add(Op op, std::vector<ValueId> operands, Attributes attributes) {
  return AddNode(op, std::move(operands), std::move(attributes)).front();
}

std::vector<ValueId> Rewriter::Again(std::vector<ValueId> operands, const Attributes& changes) {
  Attributes changed = node.attributes;
  for (const auto& [attr, value] : changes) changed.Set(attr, value);
  return AddNode(node.op, std::move(operands), std::move(changed));
}

std::vector<ValueId> Rewriter::Decomposed() { return AddDecomposed(builder_, node); }

ValueId Rewriter::Constant(Tensor tensor) { return builder_.AddConstant(std::move(tensor)); }

ValueId Rewriter::Number(double value) {
  return Constant(MakeTensor(x.WithShape({}), std::vector(ScalarsPerElement(x.dtype), value)));
}

ValueId Rewriter::Number(DType dtype, Scalar value) {
  return Constant(MakeTensor({dtype, {}}, std::vector{value}));
}

ValueId Rewriter::Scales(const TensorType& type) {
  const std::vector<float>& scales = type.quantization->scales;
  return Constant(MakeTensor({DType::kF32, ShapeOfScales(type)},
                             std::vector<double>(scales.begin(), scales.end())));
}

ValueId Rewriter::ZeroPoints(const TensorType& type, DType dtype) {
  return Constant(IntegerTensor(type.quantization->zero_points, dtype, ShapeOfScales(type)));
}

ValueId Rewriter::Wrap(ValueId id, DType dtype) {
  return Add(Op::kCast, {id}, {{Attr::kTo, dtype}, {Attr::kOverflow, Overflow::kWrap}});
}

ValueId Rewriter::Reshape(ValueId id, const Shape& shape) {
  TensorType type = TypeOf(id);
  if (type.shape == shape) return id;
  // Weights have their filters on the first axis or on the last.
  if (type.quantization && type.quantization->axis > 0)
    type.quantization->axis = std::ssize(shape) - 1;
  const Tensor* constant = ConstantOf(id);
  return constant ? Constant(Tensor(type.WithShape(shape), constant->bytes()))
                  : Add(Op::kReshape, {id}, {{Attr::kShape, shape}});
}

ValueId Rewriter::Transpose(ValueId id, const Ints& permutation) {
  if (std::ranges::is_sorted(permutation)) return id;
  const Tensor* constant = ConstantOf(id);
  return constant ? Constant(Transposed(*constant, permutation))
                  : Add(Op::kTranspose, {id}, {{Attr::kPermutation, permutation}});
}

ValueId Rewriter::Broadcast(ValueId id, const Shape& shape) {
  if (TypeOf(id).element_count() == ElementCount(shape) && ElementCount(shape) > 0) {
    return Reshape(id, shape);
  }
  return TypeOf(id).shape == shape ? id : Add(Op::kBroadcast, {id}, {{Attr::kShape, shape}});
}

ValueId Rewriter::Cast(ValueId id, DType dtype) {
  const TensorType type = TypeOf(id);
  if (type.dtype == dtype) return id;
  const Tensor* constant = ConstantOf(id);
  if (constant && kFloats.contains(type.dtype) && kFloats.contains(dtype)) {
    return Constant(MakeTensor({dtype, type.shape}, ReadScalars<double>(*constant)));
  }
  return Add(Op::kCast, {id}, {{Attr::kTo, dtype}});
}

ValueId Rewriter::SliceAxis(ValueId id, int64_t axis, int64_t start, int64_t size, int64_t step) {
  Shape sizes = TypeOf(id).shape;
  if (size == sizes[axis] && (step == 1 || size <= 1)) return id;
  if (const Tensor* constant = ConstantOf(id); constant && axis == 0 && step == 1) {
    return Constant(Rows(*constant, start, size));
  }
  Ints starts(sizes.size());
  Ints steps(step == 1 ? 0 : sizes.size(), 1);
  starts[axis] = start;
  sizes[axis] = size;
  if (step != 1) steps[axis] = step;
  return Add(Op::kSlice, {id},
             {{Attr::kStarts, starts}, {Attr::kSizes, sizes}, {Attr::kSteps, steps}});
}

Graph Rewriter::Finish(std::vector<ValueId> outputs) && {
  return std::move(builder_).Build(std::move(outputs));
}

std::optional<Graph> ApplyRewrite(const Rewrite& rewrite, const Graph& graph, const Node& node) {
  try {
    Rewriter rewriter(graph, node);
    std::vector<ValueId> results = rewrite.apply(rewriter);
    if (results.empty()) return std::nullopt;
    return Pruned(std::move(rewriter).Finish(std::move(results)));
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace lockstep
