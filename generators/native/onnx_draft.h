// What the rules for an ONNX operator's parts work with.
#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "generators/random/random.h"
#include "specs/types/scalars.h"

namespace lockstep::onnx_native {

// Numbers, as an attribute or as an operand. The schema gives them their dtype.
struct Array {
  Shape shape;
  std::vector<Scalar> values;
  bool is_constant = true;
};

using Texts = std::vector<std::string>;
struct Absent {};
using Drawn = std::variant<Absent, Array, Texts>;

// A node while it is drawn. A rule may ask for the node's other parts, which draws those.
class Draft {
 public:
  Draft(Random& draws, std::string name, int version);
  virtual ~Draft() = default;

  Random& random;
  const std::string op;
  const int opset;
  // The shape that the operator works on, which is mostly that of its first operand.
  const Shape x;
  // The size of a window on each axis of `x` after the first two.
  const Ints kernel;

  int64_t rank() const { return std::ssize(x); }

  // Absent if the schema has no such part, or the node does without it.
  virtual const Drawn& Part(const std::string& name) = 0;

  bool Has(const std::string& name) { return !std::holds_alternative<Absent>(Part(name)); }
  Ints List(const std::string& name, Ints otherwise = {});
  int64_t Int(const std::string& name, int64_t otherwise);
  std::string Text(const std::string& name, const std::string& otherwise = {});
  Shape ShapeOf(const std::string& operand);
};

// Whether the word is among those that spaces divide.
bool Lists(std::string_view words, std::string_view word);

Shape Sizes(Random& random, int64_t count, int64_t least = 1, int64_t most = 4);
Shape Joined(Shape first, const Shape& second, const Shape& third = {});
Shape From(const Shape& shape, int64_t axis);
Shape Before(const Shape& shape, int64_t axis);

// An input of the graph, with whole numbers from `low` to `high`.
Array Indices(Draft& draft, const Shape& shape, int64_t low, int64_t high);
// The same with multiples of 1/8.
Array Data(Draft& draft, const Shape& shape, int64_t low = -4, int64_t high = 4);
// The same, in a shape that broadcasts to this one.
Array Broadcasting(Draft& draft, Shape shape, int64_t low = -4, int64_t high = 4);
Array One(Scalar value);

}  // namespace lockstep::onnx_native
