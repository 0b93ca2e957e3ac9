// Sizes that the script works out, in the ways that traced and scripted models do.
#include <algorithm>

#include "reference/converters/pytorch/emitter.h"

namespace lockstep::torchscript {

Code Emitter::Size(int64_t size) {
  const TensorType& input = TypeOf(0);
  if (input.rank() == 0 || size < 0) return Literal(size);
  const auto same = std::ranges::find(input.shape, size);
  if (same != input.shape.end()) {
    const int64_t axis = Axis(same - input.shape.begin(), input.rank());
    const Code asked = Torch("size", self, axis);
    return Pick<Code>(
        {asked, StrFormat("int(ops.prim.NumToTensor({}))", asked),
         StrFormat("{}[{}]", Torch("size", self), axis),
         StrFormat("int(torch.item(torch.tensor({})[{}]))", Torch("size", self), axis)});
  }
  const int64_t count = input.element_count();
  const Code numel = Torch("numel", self);
  if (count > 0 && size > 0 && count % size == 0) {
    const Code quotient = Torch("div", numel, count / size);
    return Pick<Code>(
        {Torch("floordiv", numel, count / size),
         StrFormat("int(torch.floor_divide(ops.prim.NumToTensor({}), {}))", numel, count / size),
         Torch("floor", quotient), Torch("ceil", quotient)});
  }
  const int64_t first = input.shape.front();
  const Code length = Torch("len", self);
  return Pick<Code>({Torch("add", length, size - first),
                     Torch("sub", Torch("mul", length, 2), 2 * first - size),
                     StrFormat("ops.prim.max({}, {})", Torch("neg", length), size),
                     Torch("remainder", Torch("sub", length, first + 1), size + 1)});
}

Code Emitter::FromDictionary(const std::vector<Code>& sizes) {
  std::vector<Code> entries;
  entries.reserve(sizes.size());
  for (const Code& size : sizes) entries.push_back(StrFormat("{}: {}", entries.size(), size));
  const Code table = Let(StrFormat("{{{:n:s}}}", entries));
  if (synonym() == 0) return Torch("values", table);
  Code list = Let(Literal(Ints()));
  const Code size = NewName();
  if (synonym() == 1) {
    Do(
        StrFormat("for i in range({3}):\n"
                  "  {2} = torch.get({1}, i)\n"
                  "  if torch.__isnot__({2}, None):\n"
                  "    torch.append({0}, unchecked_cast(int, {2}))",
                  list, table, size, sizes.size() + 1));
  } else {
    Do(
        StrFormat("for i in range({2}, -1, -1):\n"
                  "  if torch.__contains__({1}, i):\n"
                  "    torch.extend({0}, [{1}[i]])\n"
                  "torch.reverse({0})",
                  list, table, sizes.size()));
  }
  return list;
}

Code Emitter::Sizes(const Shape& shape) {
  if (!Uses(Respelling::kComputedShapes) || shape.empty()) return Literal(shape);
  const TensorType& input = TypeOf(0);
  std::vector<Code> sizes;
  for (int64_t size : shape) sizes.push_back(Size(size));
  if (Uses(Respelling::kOtherStorage)) return FromDictionary(sizes);
  const auto shared = std::ranges::mismatch(shape, input.shape).in1 - shape.begin();
  if (synonym() == 0) return Literal(sizes);
  if (synonym() == 1) {
    if (shared == std::ssize(shape)) return Torch("slice", Torch("size", self), "None", shared);
    return Torch("add", Torch("slice", Torch("size", self), 0, shared),
                 std::vector(sizes.begin() + shared, sizes.end()));
  }
  const Code stack = Let(Literal(sizes));
  if (synonym() == 2) {
    Code list = Let(Literal(Ints()));
    Do(StrFormat("while torch.gt(torch.len({0}), 0):\n  torch.insert({1}, 0, torch.pop({0}))",
                 stack, list));
    return list;
  }
  Code list = Let(Torch("mul", Ints{0}, std::ssize(shape)));
  Do(
      StrFormat("if torch.__and__(torch.eq(torch.size({0}), {1}), "
                "torch.__not__(torch.ne(torch.dim({0}), {2}))):\n"
                "  for i in range(torch.sub(torch.len({3}), 1), -1, -1):\n"
                "    torch._set_item({4}, i, {3}[i])\n"
                "else:\n"
                "  ops.prim.RaiseException(\"the script is for other shapes\")",
                self, Literal(input.shape), input.rank(), stack, list));
  return list;
}

}  // namespace lockstep::torchscript
