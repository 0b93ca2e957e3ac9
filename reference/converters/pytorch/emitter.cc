#include "reference/converters/pytorch/emitter.h"

#include <cmath>
#include <utility>

#include "specs/types/scalars.h"

namespace lockstep::torchscript {

Code Literal(double number) {
  if (std::isnan(number)) return "nan";
  const Code text = StrFormat("{}", number);
  return text.find_first_of(".ei") == Code::npos ? text + "." : text;
}

Code Literal(DType dtype) {
  // -1 for those that are never written.
  static constexpr ByDType<int> kNumbers = {
      {DType::kBool, 11},       {DType::kI4, -1},     {DType::kI8, 1},
      {DType::kI16, 2},         {DType::kI32, 3},     {DType::kI64, 4},
      {DType::kU4, -1},         {DType::kU8, 0},      {DType::kU16, 27},
      {DType::kU32, 28},        {DType::kU64, 29},    {DType::kF16, 5},
      {DType::kBF16, 15},       {DType::kF32, 6},     {DType::kF64, 7},
      {DType::kC64, 9},         {DType::kC128, 10},   {DType::kI2, -1},
      {DType::kU2, -1},         {DType::kF4E2M1, -1}, {DType::kF8E4M3FN, -1},
      {DType::kF8E4M3FNUZ, -1}, {DType::kF8E5M2, -1}, {DType::kF8E5M2FNUZ, -1},
      {DType::kF8E8M0, -1}};
  return Literal(kNumbers[dtype]);
}

Code Literal(const Ints& numbers) {
  return numbers.empty() ? "annotate(List[int], [])" : StrFormat("{}", numbers);
}

Code Literal(const std::vector<Code>& items) { return StrFormat("[{:n:s}]", items); }

Code TorchCall(std::string_view function, const std::vector<Code>& arguments) {
  return StrFormat("torch.{}({:n:s})", function, arguments);
}

bool ChangesOnlySpatialAxes(const NodeView& v) {
  return v.x.rank() >= 3 && v.x.rank() <= 5 && kFloats.contains(v.x.dtype) &&
         v.x.shape[0] == v.y.shape[0] && v.x.shape[1] == v.y.shape[1];
}

Code Emitter::operand(size_t i) const { return i < operands.size() ? body_.names[In(i)] : "None"; }

Code Emitter::OperandOrNumber(size_t i) const {
  return Uses(Respelling::kOtherStorage) ? Number(i).value_or(operand(i)) : operand(i);
}

std::optional<Code> Emitter::Number(size_t i) const {
  const Tensor* constant = ConstantOf(i);
  if (constant == nullptr || !constant->shape().empty() ||
      !(kFloats | kIntegers).contains(constant->dtype())) {
    return std::nullopt;
  }
  const Scalar value = ReadScalars(*constant).front();
  // The compiler pools equal numbers, and would make one of -0. and 0.
  if (value == 0 && std::signbit(value)) return std::nullopt;
  return kFloats.contains(constant->dtype()) ? Literal(static_cast<double>(value))
                                             : ScalarToString(value, constant->dtype());
}

Code Emitter::Reshaped(const Code& tensor, const Shape& shape) {
  Shape written = shape;
  if (Uses(Respelling::kImpliedSizes) && !shape.empty() && ElementCount(shape) > 0)
    written.back() = -1;
  if (synonym() % 2 == 0) return Torch("reshape", tensor, Sizes(written));
  return Torch("view", Torch("contiguous", tensor), Sizes(written));
}

Code Emitter::Filled(const Code& value) {
  const Code dtype = Keyword("dtype", y.dtype);
  const Code sizes = Sizes(y.shape);
  if (synonym() == 0) return Let(Torch("full", sizes, value, dtype));
  if (synonym() == 1) return Let(Torch("new_full", self, sizes, value, dtype));
  if (synonym() == 2) return Let(Torch("full_like", Torch("ones", sizes), value, dtype));
  return Let(Torch("fill_", Torch("empty", sizes, dtype), value));
}

Code Emitter::Let(const Code& value) {
  Code name = NewName();
  Do(StrFormat("{} = {}", name, value));
  return name;
}

std::vector<Code> Emitter::Unpack(const Code& list, size_t count) {
  std::vector<Code> names(count);
  for (Code& name : names) name = NewName();
  Do(StrFormat("{:n:s}, = {}", names, list));
  return names;
}

void Emitter::Do(std::string_view lines) {
  for (const auto line : std::views::split(lines, '\n')) {
    body_.text += StrFormat("{}{}\n", body_.indent, std::string_view(line));
  }
}

void Emitter::Block(std::string_view head, const std::function<void()>& write) {
  Do(StrFormat("{}:", head));
  const std::string outer = std::exchange(body_.indent, body_.indent + "  ");
  write();
  body_.indent = outer;
}

}  // namespace lockstep::torchscript
