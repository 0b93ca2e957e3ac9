#include "reference/converters/common/flat_model.h"

#include <algorithm>

#include <ranges>
#include <set>
#include <utility>

#include "reference/converters/common/constants.h"

namespace lockstep {
namespace {

void MakeNamesDistinct(std::vector<FlatTensor>& tensors) {
  std::set<std::string> taken = {""};
  for (auto [index, tensor] : std::views::enumerate(tensors)) {
    while (!taken.insert(tensor.name).second) {
      tensor.name += StrFormat("{}{}", tensor.name.empty() ? "tensor_" : "_", index);
    }
  }
}

}  // namespace

TensorIndex FlatModelBuilder::AddTensor(FlatTensor tensor, std::optional<size_t> producer) {
  model_.tensors.push_back(std::move(tensor));
  producers_.push_back(producer);
  return static_cast<TensorIndex>(model_.tensors.size() - 1);
}

TensorIndex FlatModelBuilder::AddLeaf(const Value& value) {
  return AddTensor({value.type, value.constant, value.name}, {});
}

void FlatModelBuilder::NameResult(TensorIndex index, const Value& value) {
  std::string& name = model_.tensors[index].name;
  if (name.empty()) name = value.name;
}

TensorIndex FlatModelBuilder::AddIntegers(const Ints& values, std::optional<Shape> shape) {
  return AddConstant(IntegerTensor(values, DType::kI32, std::move(shape)));
}

TensorIndex FlatModelBuilder::AddConstant(Tensor tensor) {
  TensorType type = tensor.type();
  return AddTensor({std::move(type), std::move(tensor)}, {});
}

Tensors FlatModelBuilder::AddOperator(size_t detail, Tensors inputs,
                                      std::span<const TensorType> results) {
  FlatOperator op = {detail, std::move(inputs)};
  for (const TensorType& type : results) {
    op.outputs.push_back(AddTensor({type}, model_.operators.size()));
  }
  return model_.operators.emplace_back(std::move(op)).outputs;
}

TensorIndex FlatModelBuilder::AddTranspose(TensorIndex index, const Ints& permutation) {
  const TensorIndex result =
      AddTensor({lockstep::Transposed((*this)[index].type, permutation)}, model_.operators.size());
  model_.operators.push_back({std::nullopt, {index}, {result}, permutation});
  return result;
}

TensorIndex FlatModelBuilder::Transposed(TensorIndex index, const Ints& permutation) {
  Ints order = permutation;
  if (const auto producer = producers_[index]; producer && !model_.operators[*producer].detail) {
    const FlatOperator& earlier = model_.operators[*producer];
    for (int64_t& axis : order) axis = earlier.permutation[axis];
    index = earlier.inputs.front();
  }
  if (std::ranges::is_sorted(order)) return index;
  if (!IsConstant(index)) return AddTranspose(index, order);
  const TensorIndex moved = AddConstant(lockstep::Transposed(*(*this)[index].constant, order));
  model_.tensors[moved].name = (*this)[index].name;
  return moved;
}

FlatModel FlatModelBuilder::Build(const Graph& graph, const WriteOptions& options) {
  auto [inputs, outputs] = LowerGraph(graph, options, *this);
  std::set<TensorIndex> needed(std::from_range, outputs);
  needed.insert_range(inputs);
  FlatModel kept = {.inputs = std::move(inputs), .outputs = std::move(outputs)};
  for (FlatOperator& op : model_.operators | std::views::reverse) {
    if (std::ranges::none_of(op.outputs, [&](TensorIndex i) { return needed.contains(i); })) {
      continue;
    }
    needed.insert_range(op.inputs);
    needed.insert_range(op.outputs);
    kept.operators.push_back(std::move(op));
  }
  std::ranges::reverse(kept.operators);
  needed.erase(kNoTensor);

  Tensors moved(model_.tensors.size());
  for (TensorIndex index : needed) {
    moved[index] = static_cast<TensorIndex>(kept.tensors.size());
    kept.tensors.push_back(std::move(model_.tensors[index]));
  }
  const auto renumber = [&](Tensors& indices) {
    for (TensorIndex& index : indices) index = index == kNoTensor ? index : moved[index];
  };
  renumber(kept.inputs);
  renumber(kept.outputs);
  for (FlatOperator& op : kept.operators) {
    renumber(op.inputs);
    renumber(op.outputs);
  }
  MakeNamesDistinct(kept.tensors);
  return kept;
}

}  // namespace lockstep
