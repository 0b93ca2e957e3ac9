// What the lowerings to TorchScript work with. They write the subset of Python that its files hold.
#pragma once

#include <functional>
#include <ranges>
#include <string>
#include <vector>

#include "reference/converters/common/lowering.h"
#include "reference/converters/common/queries.h"
#include "specs/ops/window.h"

namespace lockstep::torchscript {

// An expression.
using Code = std::string;

inline Code Literal(Code code) { return code; }
inline Code Literal(const char* code) { return code; }
inline Code Literal(bool flag) { return flag ? "True" : "False"; }
inline Code Literal(int64_t number) { return std::to_string(number); }
inline Code Literal(int number) { return std::to_string(number); }
Code Literal(double number);
// The number of PyTorch's ScalarType.
Code Literal(DType dtype);
Code Literal(const Ints& numbers);
Code Literal(const std::vector<Code>& items);
inline Code Quoted(std::string_view text) { return StrFormat("{:?}", text); }
inline Code Keyword(std::string_view name, const auto& value) {
  return StrFormat("{}={}", name, Literal(value));
}

Code TorchCall(std::string_view function, const std::vector<Code>& arguments);
Code Torch(std::string_view function, const auto&... arguments) {
  return TorchCall(function, {Literal(arguments)...});
}

// The body of `forward`, as far as it has been written.
struct Body {
  std::string text;
  // By TensorIndex, the expression that names the tensor.
  std::vector<Code> names;
  int64_t variables = 0;
  std::string indent = "    ";
  // Writes a region on these arguments, and gives its outputs.
  std::function<std::vector<Code>(const Graph&, std::vector<Code>, const WriteOptions&)>
      write_region;
};

class Emitter : public NodeEmitter {
 public:
  Emitter(const NodeEmitter& base, Body& body)
      : NodeEmitter(base), self(body.names[In(0)]), body_(body) {}

  // The first operand, under the name that PyTorch's schemas give it.
  const Code self;

  // "None" if the node has no such operand.
  Code operand(size_t i) const;

  // The name of any value that has been written.
  const Code& NameOf(ValueId id) const { return body_.names[tensors[id]]; }

  // The Python number that an operand is, if it is a constant of rank 0.
  std::optional<Code> Number(size_t i) const;
  // That number under Respelling::kOtherStorage, and otherwise the operand.
  Code OperandOrNumber(size_t i) const;

  // The entry that synonym() selects.
  template <class T = std::string_view>
  T Pick(std::initializer_list<T> synonyms) const {
    return synonyms.begin()[synonym() % synonyms.size()];
  }

  // A list, which the script may work out from the first operand's shape.
  Code Sizes(const Shape& shape);
  Code Reshaped(const Code& tensor, const Shape& shape);
  // A new tensor with the first result's type.
  Code Filled(const Code& value);

  // Assigns to a new variable, and returns its name.
  Code Let(const Code& value);
  std::vector<Code> Unpack(const Code& list, size_t count);
  // One statement, or several lines of them.
  void Do(std::string_view lines);
  // A statement such as `if`, with the block that `write` adds.
  void Block(std::string_view head, const std::function<void()>& write);
  std::vector<Code> Region(const Graph& region, std::vector<Code> arguments) {
    return body_.write_region(region, std::move(arguments), options);
  }
  Code NewName() { return StrFormat("_{}", body_.variables++); }

 private:
  Code Size(int64_t size);
  Code FromDictionary(const std::vector<Code>& sizes);

  Body& body_;
};

// Most of PyTorch's operators take only i64 indices, and none that count from the end.
Code IndicesFromStart(const Emitter& e);
// For advanced indexing, after this many axes that are kept whole.
Code IndexList(std::vector<Code> indices, int64_t whole_axes = 0);

// Whether the node takes floats with one to three spatial axes, and changes no other axis.
bool ChangesOnlySpatialAxes(const NodeView& v);

// LibTorch only stores, moves and converts u16, u32 and u64.
inline constexpr DTypeSet kComputed = kAllDTypes - DTypeSet{DType::kU16, DType::kU32, DType::kU64};

// The second column has the dtypes of the data operand. The function returns an expression for the
// result, or for a list or tuple of several.
using Row = Lowering<DTypeSet, Code(Emitter&)>;

std::span<const Row> ComputationLowerings();
std::span<const Row> DynamicLowerings();
std::span<const Row> ElementwiseLowerings();
std::span<const Row> MovementLowerings();

std::span<const Row> RecurrentLowerings();

std::vector<Rewrite> OwnRewrites();

}  // namespace lockstep::torchscript
