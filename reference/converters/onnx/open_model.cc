#include <algorithm>
#include <ranges>
#include <utility>

#include "reference/converters/common/open_sizes.h"
#include "reference/converters/onnx/model.h"

namespace lockstep::onnx_writer {
namespace {

Listing ListingOf(const Model* model) {
  Listing listing = {.inputs = model->inputs, .outputs = model->outputs};
  for (const TensorInfo& tensor : model->tensors) {
    listing.tensors.push_back({tensor.shape, tensor.constant ? &*tensor.constant : nullptr});
  }
  for (const Operator& op : model->operators) {
    listing.operations.push_back({op.inputs, op.outputs});
    listing.operations.back().inputs.append_range(op.captured);
  }
  return listing;
}

void Compute(const ComputedConstant& computed, Model& model) {
  // In the order of SizeOp.
  static constexpr auto kOperators = std::to_array<std::string_view>(
      {"Shape", "Gather", "Add", "Mul", "Div", "Concat", "Reshape", "Cast", "Expand", "Range"});
  std::vector<Operator> added;
  const auto emit = [&](SizeOp op, Tensors inputs, const TensorType& result) {
    OnnxAttributes attrs;
    if (op == SizeOp::kConcat) attrs = {{"axis", 0}};
    if (op == SizeOp::kCast) attrs = {{"to", result.dtype}};
    if (op == SizeOp::kReshape && model.opset >= 14) attrs = {{"allowzero", 1}};
    added.push_back({kOperators[std::to_underlying(op)],
                     std::move(inputs),
                     {model.Add({result.dtype})},
                     attrs});
    return added.back().outputs.front();
  };
  WriteComputation(
      computed,
      {DType::kI64,
       [&](TensorIndex index) { return std::ssize(model.tensors[index].shape.value()); },
       [&](const Tensor& tensor) { return model.Add({tensor.dtype(), std::nullopt, tensor}); },
       emit});
  added.back().outputs = {computed.tensor};
  model.tensors[computed.tensor].constant.reset();
  model.operators.insert_range(
      model.operators.begin() + static_cast<std::ptrdiff_t>(computed.first_use), added);
}

void Open(TensorInfo& tensor, std::span<const Ints> by_axis, std::map<Ints, std::string>& name_of) {
  for (const Ints& sizes : by_axis) {
    if (tensor.needs_sizes && !sizes.empty())
      throw ExportError("an operator needs a size that is open");
    tensor.open.push_back(sizes.empty() || tensor.stays_closed ? std::nullopt
                                                               : std::optional(name_of[sizes]));
  }
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): kMaxNesting bounds it.
void LeaveSizesOpen(std::span<Model* const> models, const DimensionNames& names) {
  const OpenSizes open =
      FindOpenSizes(std::vector(std::from_range, models | std::views::transform(ListingOf)));
  for (size_t position = 0; position < models.front()->operators.size(); ++position) {
    for (size_t k = 0; k < models.front()->operators[position].subgraphs.size(); ++k) {
      std::vector<Model*> inner;
      for (Model* model : models)
        inner.push_back(model->operators[position].subgraphs.at(k).model.get());
      LeaveSizesOpen(inner, {});
    }
  }
  // A name is a promise that sizes are equal, so only those of the model's inputs have one.
  std::map<Ints, std::string> name_of;
  for (const auto& [input, of_axes] : std::views::zip(models.front()->inputs, names)) {
    for (const auto& [sizes, name] : std::views::zip(open.sizes[input], of_axes)) {
      name_of.emplace(sizes, name);
    }
  }
  for (Model* model : models) {
    for (auto [tensor, by_axis] : std::views::zip(model->tensors, open.sizes))
      Open(tensor, by_axis, name_of);
    for (const ComputedConstant& computed : open.constants | std::views::reverse) {
      Compute(computed, *model);
    }
  }
}

}  // namespace lockstep::onnx_writer
