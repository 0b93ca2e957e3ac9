// One node of an ONNX graph, as the function that reads its operator sees it.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "runtime_under_test/converters/common/movement.h"

namespace lockstep::runtime::onnx_reader {

using Values = std::vector<ValueId>;
using Reals = std::vector<double>;
using Texts = std::vector<std::string>;

// A graph that is an attribute of a node.
struct Subgraph {
  // Adds its nodes once more, on these inputs.
  std::function<Values(const Values&)> read;
  std::vector<DeclaredType> outputs;

  bool operator==(const Subgraph& other) const { return this == &other; }
};

using Setting = std::variant<int64_t, double, std::string, Ints, Reals, Texts, Tensor, Subgraph>;
using Settings = std::map<std::string, Setting, std::less<>>;

class Call;

inline constexpr size_t kAnyNumber = ~size_t{0};
inline constexpr DTypeSet kNumeric = (kIntegers - kPacked) | kFloats;
inline constexpr DTypeSet kUnpacked = kAllDTypes - kPacked;

struct Operator {
  // With its domain and a dot before it, unless that is the default.
  std::string_view name;
  // The first opset in which it means what `read` takes it to.
  int64_t since;
  size_t fewest_inputs;
  size_t most_inputs;
  // What any opset admits as its first input.
  DTypeSet dtypes;
  Values (*read)(Call& call);
  // For a function that reads several operators.
  Op op = {};
};

const std::map<std::string_view, const Operator*>& AllOperators();
// Null if there is none.
const Operator* FindOperator(std::string_view name);

// Each is defined in the file of that name.
std::span<const Operator> AttentionOperators();
std::span<const Operator> BitOperators();
std::span<const Operator> ControlFlowOperators();
std::span<const Operator> ElementwiseOperators();
std::span<const Operator> FormulaOperators();
std::span<const Operator> IndexingOperators();
std::span<const Operator> NormOperators();
std::span<const Operator> ProductOperators();
std::span<const Operator> QuantizedOperators();
std::span<const Operator> RecurrentOperators();
std::span<const Operator> ReductionOperators();
std::span<const Operator> ResizeOperators();
std::span<const Operator> RuntimeAttentionOperators();
std::span<const Operator> RuntimeFusedOperators();
std::span<const Operator> RuntimeQuantizedOperators();
std::span<const Operator> SamplingOperators();
std::span<const Operator> ScanOperators();
// The sizes of their results depend on the values of their inputs.
std::span<const Operator> SelectionOperators();
std::span<const Operator> ShapeOperators();
std::span<const Operator> SignalOperators();
std::span<const Operator> WindowOperators();

// For a code of TensorProto.DataType. Throws an Error that names a type which we lack.
DType ElementType(int64_t code);

class Call {
 public:
  // Adds the node's meaning to the graph, and gives its results.
  static Values Read(Importer& to, const Operator& what, int64_t opset,
                     std::vector<std::optional<ValueId>> inputs, size_t output_count,
                     Settings settings);

  Importer& to;
  Op op;
  int64_t opset;
  size_t output_count;

  bool Has(size_t input) const { return input < inputs_.size() && inputs_[input]; }
  ValueId operator[](size_t input) const;
  std::optional<ValueId> Optional(size_t input) const {
    return Has(input) ? inputs_[input] : std::nullopt;
  }
  size_t input_count() const { return inputs_.size(); }
  Values Inputs() const;
  // Throws if the node has this input.
  void Refuse(size_t input, std::string_view name) const;
  // Reads the node as that other operator on these inputs, with the attributes that are left.
  Values As(std::string_view name, const Values& inputs);
  // Of the first input.
  DType dtype() const { return to.DTypeOf((*this)[0]); }
  Shape shape() const { return to.ShapeOf((*this)[0]); }
  int64_t rank() const { return to.RankOf((*this)[0]); }

  // An attribute that nothing asks for is refused, since it might change the meaning.
  template <class T>
  std::optional<T> Find(std::string_view name) {
    std::optional<Setting> setting = Take(name);
    if (!setting) return std::nullopt;
    if (!std::holds_alternative<T>(*setting)) Fail("the attribute {} has the wrong type", name);
    return std::get<T>(*std::move(setting));
  }
  // Leaves it to be asked for.
  std::optional<Setting> Peek(std::string_view name) const;
  void Ignore(std::initializer_list<std::string_view> names);
  int64_t Int(std::string_view name, std::optional<int64_t> usual = {});
  bool Flag(std::string_view name, bool usual = false) { return Int(name, usual ? 1 : 0) != 0; }
  double Real(std::string_view name, float usual) { return Find<double>(name).value_or(usual); }
  // Throws if the attribute has another value than this.
  void Expect(std::string_view name, int64_t only);
  // The attribute "axis", as an axis of the first input.
  int64_t Axis(std::optional<int64_t> usual) { return PositiveAxis(Int("axis", usual), rank()); }
  // The enumerator at the place that the attribute's text has in `texts`.
  template <class Enum>
  Enum Choose(std::string_view name, std::initializer_list<std::string_view> texts,
              Enum usual = {}) {
    return static_cast<Enum>(Position(name, texts).value_or(static_cast<size_t>(usual)));
  }

  // Many lists were attributes in older opsets, and are inputs now.
  std::optional<Ints> FindList(std::string_view name, size_t input);
  Ints List(std::string_view name, size_t input);

 private:
  Call(Importer& importer, Op operation, int64_t version, size_t outputs)
      : to(importer), op(operation), opset(version), output_count(outputs) {}

  std::optional<Setting> Take(std::string_view name);
  std::optional<size_t> Position(std::string_view name, std::span<const std::string_view> texts);

  std::vector<std::optional<ValueId>> inputs_;
  // Those that have not been asked for yet.
  Settings settings_;
};

// The operator `call.op` on the inputs as they are.
Values Directly(Call& call);

Ints AllAxes(int64_t rank, int64_t first = 0);
// f32 for f16 and bf16, so that an operator of several steps rounds once.
ValueId Widened(Importer& to, ValueId x);
// Cut or filled up at the end of the axis.
ValueId WithLength(Importer& to, ValueId x, int64_t axis, int64_t length, double fill = 0);

}  // namespace lockstep::runtime::onnx_reader
