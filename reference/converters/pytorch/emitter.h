// The statements of one node, in the subset of Python that TorchScript files hold.
#pragma once

#include <ranges>
#include <string>
#include <vector>

#include "reference/converters/common/rewriter.h"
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
  // By ValueId.
  std::vector<Code> names;
  int64_t variables = 0;
};

class Emitter {
 public:
  Emitter(const Graph& whole, const Node& written, Spelling spelling, Body& body);

  const Graph& graph;
  const Node& node;
  const Attributes& attributes;
  // The first operand, its type, and the type of the first result.
  const Code x;
  const TensorType& input;
  const TensorType& output;

  // "None" past the last.
  Code operand(size_t i) const;
  const TensorType& TypeOf(size_t i) const { return graph.TypeOf(node.operands[i]); }
  // The Python number that an operand is, if it is a constant of rank 0.
  std::optional<Code> Number(size_t i) const;
  // That, if the spelling has such numbers, and else the operand.
  Code OperandOrNumber(size_t i) const;
  int64_t axis() const { return attributes.Int(Attr::kAxis); }

  bool Uses(Respelling respelling) const { return spelling_.contains(respelling); }
  // From 0, the plainest, to 3.
  size_t synonym() const;
  template <class T = std::string_view>
  T Pick(std::initializer_list<T> synonyms) const {
    return synonyms.begin()[synonym() % synonyms.size()];
  }

  // Of the first operand.
  int64_t Axis(int64_t axis) const {
    return Uses(Respelling::kNegativeAxes) ? axis - input.rank() : axis;
  }
  Ints Axes(Ints axes) const;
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

 private:
  Code NewName() { return StrFormat("_{}", body_.variables++); }
  Code Size(int64_t size);
  Code FromDictionary(const std::vector<Code>& sizes);

  Spelling spelling_;
  Body& body_;
};

// Most of PyTorch's operators take only i64 indices, and none that count from the end.
Code IndicesFromStart(const Emitter& e);
// For advanced indexing, after this many axes that are kept whole.
Code IndexList(std::vector<Code> indices, int64_t whole_axes = 0);

struct Speller {
  OpSet ops;
  // An expression for the result, or for a list or tuple of several.
  Code (*spell)(Emitter& e);
};

std::vector<Speller> ComputationSpellers();
std::vector<Speller> ElementwiseSpellers();
std::vector<Speller> MovementSpellers();
// Null if TorchScript has no such operator.
const Speller* SpellerOf(Op op);

std::vector<Rewrite> OwnRewrites();

}  // namespace lockstep::torchscript
