#include "reference/converters/common/symbol.h"

#include <map>
#include <utility>

#include "specs/ops/signature.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

class SymbolGraph {
 public:
  // NOLINTNEXTLINE(misc-no-recursion): as deep as the formula that was written down.
  ValueId Add(const Symbol& symbol) {
    const Symbol::Definition& definition = symbol.definition();
    std::vector<ValueId>& ids = ids_[&definition];
    if (!ids.empty()) return ids[symbol.result()];
    if (!definition.tensor) {
      std::vector<ValueId> operands;
      operands.reserve(definition.operands.size());
      for (const Symbol& operand : definition.operands) operands.push_back(Add(operand));
      ids = builder_.AddNode(definition.op, std::move(operands), definition.attributes);
    } else if (definition.constant) {
      ids = {builder_.AddConstant(*definition.tensor)};
    } else {
      ids = {builder_.AddInput(inputs_.emplace_back(*definition.tensor).type())};
    }
    return ids[symbol.result()];
  }

  Case Finish(std::vector<ValueId> outputs) && {
    return {std::move(builder_).Build(std::move(outputs)), std::move(inputs_)};
  }

 private:
  GraphBuilder builder_;
  std::vector<Tensor> inputs_;
  std::map<const Symbol::Definition*, std::vector<ValueId>> ids_;
};

}  // namespace

Symbol Symbol::Input(Tensor tensor) {
  return {std::make_shared<Definition>(Definition{{tensor.type()}, std::move(tensor)}), 0};
}

Symbol Symbol::Constant(Tensor tensor) {
  return {std::make_shared<Definition>(Definition{{tensor.type()}, std::move(tensor), true}), 0};
}

std::vector<Symbol> Symbol::Results(Op op, std::vector<Symbol> operands, Attributes attributes) {
  std::vector<TensorType> types;
  types.reserve(operands.size());
  for (const Symbol& operand : operands) types.push_back(operand.type());
  attributes = CompleteAttributes(op, std::move(attributes));
  const auto node =
      std::make_shared<Definition>(Definition{.types = InferResults(op, types, attributes),
                                              .op = op,
                                              .operands = std::move(operands),
                                              .attributes = std::move(attributes)});
  std::vector<Symbol> results;
  results.reserve(node->types.size());
  for (size_t k = 0; k < node->types.size(); ++k) results.push_back({node, k});
  return results;
}

Symbol Symbol::operator()(Op op, std::vector<Symbol> others, Attributes attributes) const {
  others.insert(others.begin(), *this);
  return Results(op, std::move(others), std::move(attributes)).front();
}

Symbol Symbol::Number(double value) const {
  return Constant(MakeTensor({type().dtype}, std::vector{value}));
}

Symbol Symbol::As(DType dtype) const {
  return dtype == type().dtype ? *this : (*this)(Op::kCast, {}, {{Attr::kTo, dtype}});
}

Symbol Symbol::Reshaped(const Shape& other) const {
  return (*this)(Op::kReshape, {}, {{Attr::kShape, other}});
}

Symbol Symbol::Transposed(const Ints& permutation) const {
  return (*this)(Op::kTranspose, {}, {{Attr::kPermutation, permutation}});
}

Symbol Symbol::Sliced(int64_t axis, int64_t start, int64_t size, int64_t step) const {
  Ints starts(rank(), 0);
  Ints sizes = shape();
  Ints steps(step == 1 ? 0 : rank(), 1);
  starts[axis] = start;
  sizes[axis] = size;
  if (step != 1) steps[axis] = step;
  return (*this)(Op::kSlice, {},
                 {{Attr::kStarts, starts}, {Attr::kSizes, sizes}, {Attr::kSteps, steps}});
}

Symbol Symbol::Reduced(Op op, const Ints& axes) const {
  return (*this)(op, {}, {{Attr::kAxes, axes}, {Attr::kKeepDims, true}});
}

Case CaseOf(const std::vector<Symbol>& outputs) {
  SymbolGraph graph;
  std::vector<ValueId> ids;
  ids.reserve(outputs.size());
  for (const Symbol& output : outputs) ids.push_back(graph.Add(output));
  return std::move(graph).Finish(std::move(ids));
}

}  // namespace lockstep
