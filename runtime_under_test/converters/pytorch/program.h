// A PyTorch model without LibTorch's types. TorchScript and torch.export files both become one.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "runtime_under_test/converters/common/importer.h"

namespace lockstep::runtime::pytorch {

// A tensor that the file holds.
struct Weight {
  Tensor tensor;
  std::string name;
  // Whether PyTorch would hold it in row-major order.
  bool dense = true;
};

// What a graph cannot hold. A program may pass it about, but is refused once it uses it.
struct Unavailable {
  std::string what;
};

struct Datum;
struct Variable;
// A list or a tuple. As in Python, a copy is the same list.
using List = std::shared_ptr<std::vector<Datum>>;
// An object or a dictionary.
using Record = std::shared_ptr<std::vector<std::pair<std::string, Datum>>>;

// Any Python value. A running program's tensors are Weights and Variables; an operator sees each as
// the ValueId of what it holds at that moment.
// NOLINTNEXTLINE(misc-no-recursion): lists nest.
struct Datum
    : std::variant<std::monostate, bool, int64_t, double, std::string, List, Record,
                   std::shared_ptr<const Weight>, std::shared_ptr<Variable>, ValueId, Unavailable> {
  using variant::variant;

  template <class T>
  const T* If() const {
    return std::get_if<T>(this);
  }
  template <class T>
  bool Is() const {
    return std::holds_alternative<T>(*this);
  }
  bool IsNone() const { return Is<std::monostate>(); }
  bool IsTensor() const {
    return Is<std::shared_ptr<const Weight>>() || Is<std::shared_ptr<Variable>>() || Is<ValueId>();
  }
};

template <class Items = std::vector<Datum>>
List MakeList(const Items& items) {
  return std::make_shared<std::vector<Datum>>(items.begin(), items.end());
}

// Programs are in single-assignment form, and number their values from 0.
using Register = size_t;

struct Argument {
  // From the operator's schema, if it has one.
  std::string name;
  Register source = 0;
  bool is_written = false;
};

struct Result {
  Register target = 0;
  std::string name;
  DeclaredType declared;
};

struct Statement;

struct Block {
  std::vector<Register> parameters;
  std::vector<Statement> statements;
  std::vector<Register> results;
};

// NOLINTNEXTLINE(misc-no-recursion): blocks nest.
struct Statement {
  // With its namespace and without its overload, such as "aten::add_".
  std::string kind;
  // All of them, in the schema's order.
  std::vector<Argument> arguments;
  std::vector<Result> results;
  // The value of prim::Constant, the name in prim::GetAttr, or the types of prim::isinstance.
  Datum detail;
  std::vector<Block> blocks;
};

struct Program {
  // One for each of the body's parameters, which are all tensors.
  struct Input {
    std::string name;
    DeclaredType declared;
    // What it was when the model was traced or exported.
    std::optional<Shape> usual_shape;
  };

  std::vector<Input> inputs;
  Block body;
  size_t register_count = 0;
  // None, or one for each input.
  std::vector<Tensor> examples;
  std::vector<std::string> notes;

  // Adds a statement with one result to a block.
  Register Append(Block& block, Statement statement) {
    statement.results = {{register_count}};
    block.statements.push_back(std::move(statement));
    return register_count++;
  }
  Register AppendConstant(Block& block, Datum value) {
    return Append(block, {.kind = "prim::Constant", .detail = std::move(value)});
  }
};

// By the number of PyTorch's ScalarType.
inline constexpr auto kScalarTypes = std::to_array<std::pair<int64_t, DType>>({
    {0, DType::kU8},
    {1, DType::kI8},
    {2, DType::kI16},
    {3, DType::kI32},
    {4, DType::kI64},
    {5, DType::kF16},
    {6, DType::kF32},
    {7, DType::kF64},
    {9, DType::kC64},
    {10, DType::kC128},
    {11, DType::kBool},
    {15, DType::kBF16},
    {27, DType::kU16},
    {28, DType::kU32},
    {29, DType::kU64},
});

constexpr std::optional<DType> DTypeNumbered(int64_t number) {
  for (const auto& [known, dtype] : kScalarTypes) {
    if (known == number) return dtype;
  }
  return std::nullopt;
}

constexpr int64_t NumberOf(DType dtype) {
  for (const auto& [number, known] : kScalarTypes) {
    if (known == dtype) return number;
  }
  Fail("PyTorch has no {} tensors", dtype);
}

}  // namespace lockstep::runtime::pytorch
