#include "specs/ops/composite.h"

#include <algorithm>
#include <cctype>
#include <ranges>

#include "specs/ops/rules.h"

namespace lockstep {
namespace {

bool IsCapital(char letter) { return letter >= 'A' && letter <= 'Z'; }
bool IsSmallLetter(char letter) { return letter >= 'a' && letter <= 'z'; }

template <class Spec>
std::vector<Spec> ThoseGiven(std::vector<Spec> specs, Op op, const Attributes& attributes) {
  std::erase_if(specs, [&](const Spec& spec) {
    return spec.given_by && IsDefault(op, {*spec.given_by, attributes.At(*spec.given_by)});
  });
  return specs;
}

DType DTypeOfCodes(Op op, const Attributes& attributes, std::span<const TensorType> operands) {
  if (attributes.Find(Attr::kTo)) return attributes.Type(Attr::kTo);
  const std::vector<OperandSpec>& specs = SpecOf(op).composite->operands;
  return operands[std::ranges::find(specs, Content::kCodes, &OperandSpec::content) - specs.begin()]
      .dtype;
}

}  // namespace

void Sizes::Learn(const OperandSpec& operand, const Shape& shape, const Attributes& attributes) {
  const std::string& axes = operand.axes;
  const int64_t wildcards = (axes.contains('*') ? 1 : 0) + (axes.contains('+') ? 1 : 0);
  const int64_t spare = std::ssize(shape) - (std::ssize(axes) - wildcards);
  const int64_t trailing =
      axes.contains('+') ? std::ssize(shape) - 1 - attributes.Int(Attr::kAxis) : 0;
  Require(trailing >= 0 && spare >= trailing && (wildcards > 0 || spare == 0), rule::kOperand,
          "{} is {}, and its axes are {}", operand.name, shape, axes);
  auto next = shape.begin();
  for (char letter : axes) {
    int64_t count = 1;
    if (letter == '*') count = spare - trailing;
    if (letter == '+') count = trailing;
    if (!IsSmallLetter(letter)) axes_.try_emplace(letter, next, next + count);
    next += count;
  }
}

Shape Sizes::ShapeOf(const OperandSpec& operand, const Shape& own) const {
  Shape shape;
  for (char letter : operand.axes) {
    if (IsSmallLetter(letter) && shape.size() < own.size() && own[shape.size()] == 1) {
      shape.push_back(1);
    } else {
      shape.append_range(axes_.at(static_cast<char>(std::toupper(letter))));
    }
  }
  return shape;
}

std::vector<OperandSpec> OperandsOf(Op op, const Attributes& attributes) {
  if (op != Op::kEinsum) return ThoseGiven(SpecOf(op).composite->operands, op, attributes);
  std::vector<OperandSpec> operands;
  for (std::string& axes : ParseEquation(attributes.Text(Attr::kEquation)).operands) {
    operands.push_back({"an operand", std::move(axes)});
  }
  return operands;
}

std::vector<ResultSpec> ResultsOf(Op op, const Attributes& attributes) {
  return ThoseGiven(SpecOf(op).composite->results, op, attributes);
}

std::optional<size_t> FindOperand(Op op, const Attributes& attributes, std::string_view name) {
  const std::vector<OperandSpec> operands = OperandsOf(op, attributes);
  const auto found = std::ranges::find(operands, name, &OperandSpec::name);
  return found == operands.end() ? std::nullopt : std::optional(found - operands.begin());
}

DTypeSet DTypesOf(Op op, const Attributes& attributes, const OperandSpec& operand,
                  std::span<const TensorType> earlier) {
  if (earlier.empty()) return SpecOf(op).dtypes;
  if (operand.content == Content::kIndices) return {DType::kI32, DType::kI64};
  if (operand.content == Content::kMask) return {DType::kBool, earlier[0].dtype};
  if (operand.content == Content::kZeroPoints) {
    return (DTypeSet{DTypeOfCodes(op, attributes, earlier)} & kIntegers) |
           (operand.dtypes & DTypeSet{earlier[0].dtype});
  }
  return operand.dtypes.empty() ? DTypeSet{earlier[0].dtype} : operand.dtypes;
}

void DeriveSizes(Op op, const Attributes& attributes, Sizes& sizes) {
  if (const auto derive = SpecOf(op).composite->derive) derive(sizes, attributes);
}

Sizes CheckedSizes(Op op, std::span<const TensorType> operands, const Attributes& attributes) {
  const std::vector<OperandSpec> specs = OperandsOf(op, attributes);
  Require(operands.size() == specs.size(), rule::kArity, "{} given for {:n:s}", operands.size(),
          specs | std::views::transform(&OperandSpec::name));
  Sizes sizes;
  for (size_t k = 0; k < specs.size(); ++k) {
    const DTypeSet dtypes = DTypesOf(op, attributes, specs[k], operands.first(k));
    Require(dtypes.contains(operands[k].dtype) && !operands[k].quantization, rule::kOperand,
            "{} is {}, not a plain one of [{}]", specs[k].name, operands[k], dtypes);
    sizes.Learn(specs[k], operands[k].shape, attributes);
  }
  DeriveSizes(op, attributes, sizes);
  for (const auto& [spec, type] : std::views::zip(specs, operands)) {
    const Shape due = sizes.ShapeOf(spec, type.shape);
    Require(type.shape == due, rule::kOperand, "{} is {}, where its axes {} come to {}", spec.name,
            type.shape, spec.axes, due);
  }
  return sizes;
}

Equation ParseEquation(std::string_view text) {
  const size_t arrow = text.find("->");
  Require(arrow != std::string_view::npos, rule::kComposite, "the equation {:?} has no ->", text);
  Equation equation = {{""}, std::string(text.substr(arrow + 2))};
  const std::string_view left = text.substr(0, arrow);
  for (char letter : left) {
    Require(letter == ',' || IsCapital(letter), rule::kComposite,
            "the equation {:?} has other labels than capitals", text);
    if (letter == ',') {
      equation.operands.emplace_back();
    } else {
      equation.operands.back() += letter;
    }
  }
  for (char letter : equation.result) {
    Require(IsCapital(letter) && left.contains(letter) &&
                std::ranges::count(equation.result, letter) == 1,
            rule::kComposite, "the result of {:?} has a label twice, or one of no operand", text);
  }
  return equation;
}

std::string ToString(const Equation& equation) {
  return std::string(std::from_range, equation.operands | std::views::join_with(',')) + "->" +
         equation.result;
}

}  // namespace lockstep
