// What a composite's row says of its operands and results. Validation, generation and reduction
// follow from it. See docs/architecture.md#adding-a-composite.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "specs/ops/op.h"

namespace lockstep {

// What an operand holds. That decides its dtype, and the values that the generator gives it.
enum class Content : uint8_t {
  // In the data operand's dtype.
  kData,
  // Bools, or numbers like the data that are added to scores.
  kMask,
  // i32 or i64, from 0 up to a limit.
  kIndices,
  // Quantised weights, and what gives them their values.
  kCodes,
  kScales,
  kZeroPoints,
};

struct OperandSpec {
  std::string_view name;
  // A letter for each axis. Axes with the same capital have the same size, and one with the small
  // letter has that size or 1. "*" is any number of axes. So is "+", which follows the axis that
  // the attribute `axis` names.
  std::string axes;
  // If set, the operand is there only where this attribute differs from its default.
  std::optional<Attr> given_by;
  Content content = Content::kData;
  // For codes, and for scales that do not follow the data. Zero points may have these as well as
  // the codes' dtype.
  DTypeSet dtypes;
  // For indices: the letter of the size that they stay below.
  char limit = 0;
};

struct ResultSpec {
  std::string_view name;
  std::optional<Attr> given_by;
};

// The size that each letter of OperandSpec::axes stands for.
class Sizes {
 public:
  bool Has(char letter) const { return axes_.contains(letter); }
  // 0 if no operand has it.
  int64_t operator[](char letter) const { return Has(letter) ? axes_.at(letter).front() : 0; }
  void Set(char letter, int64_t size) { axes_[letter] = {size}; }
  void SetWildcard(char wildcard, Shape sizes) { axes_[wildcard] = std::move(sizes); }

  // Takes from the shape what is not known yet. Throws if its rank does not suit.
  void Learn(const OperandSpec& operand, const Shape& shape, const Attributes& attributes);
  // A small letter gives 1 where `own` has 1.
  Shape ShapeOf(const OperandSpec& operand, const Shape& own = {}) const;

 private:
  std::map<char, Shape> axes_;
};

class Decomposition;  // In decomposition.h.

struct Composite {
  // The first is the data. Empty for einsum, whose equation lists them.
  std::vector<OperandSpec> operands;
  std::vector<ResultSpec> results;
  void (*decompose)(Decomposition& d);
  // Sets the letters that follow from the others.
  void (*derive)(Sizes& sizes, const Attributes& attributes) = nullptr;
};

// The rows of composites/table.cc.
std::vector<OpSpec> CompositeOperators();

// Here and below, the operator must be a composite and the attributes complete. These give the
// operands and the results that a node has, in order.
std::vector<OperandSpec> OperandsOf(Op op, const Attributes& attributes);
std::vector<ResultSpec> ResultsOf(Op op, const Attributes& attributes);

// The position of a node's operand, if it has it.
std::optional<size_t> FindOperand(Op op, const Attributes& attributes, std::string_view name);

// What the operand may be, given the types of those before it.
DTypeSet DTypesOf(Op op, const Attributes& attributes, const OperandSpec& operand,
                  std::span<const TensorType> earlier);

void DeriveSizes(Op op, const Attributes& attributes, Sizes& sizes);

// Throws unless the operands have the dtypes and the axes of the composite's row.
Sizes CheckedSizes(Op op, std::span<const TensorType> operands, const Attributes& attributes);

// An einsum's equation, such as "BIK,BKJ->BIJ". It has only capitals, and names its output.
struct Equation {
  std::vector<std::string> operands;
  std::string result;
};

// Throws unless it has that form.
Equation ParseEquation(std::string_view text);
std::string ToString(const Equation& equation);

}  // namespace lockstep
