#include "runtime_under_test/converters/onnx/call.h"

#include <ranges>
#include <utility>

namespace lockstep::runtime::onnx_reader {
namespace {

// Far longer than any real list of sizes or axes.
constexpr int64_t kLongestList = 1 << 20;

std::map<std::string_view, const Operator*> OperatorsByName() {
  std::map<std::string_view, const Operator*> operators;
  for (auto table : {AttentionOperators,
                     BitOperators,
                     ElementwiseOperators,
                     FormulaOperators,
                     IndexingOperators,
                     NormOperators,
                     ProductOperators,
                     QuantizedOperators,
                     ReductionOperators,
                     ResizeOperators,
                     RuntimeAttentionOperators,
                     RuntimeFusedOperators,
                     RuntimeQuantizedOperators,
                     ControlFlowOperators,
                     RecurrentOperators,
                     SelectionOperators,
                     SamplingOperators,
                     ScanOperators,
                     ShapeOperators,
                     SignalOperators,
                     WindowOperators}) {
    for (const Operator& row : table()) operators.emplace(row.name, &row);
  }
  return operators;
}

}  // namespace

const std::map<std::string_view, const Operator*>& AllOperators() {
  static const auto kOperators = OperatorsByName();
  return kOperators;
}

const Operator* FindOperator(std::string_view name) {
  const auto found = AllOperators().find(name);
  return found == AllOperators().end() ? nullptr : found->second;
}

Values Call::Read(Importer& to, const Operator& what, int64_t opset,
                  std::vector<std::optional<ValueId>> inputs, size_t output_count,
                  Settings settings) {
  const size_t count = inputs.size();
  if (count < what.fewest_inputs) Fail("{} inputs, but it needs {}", count, what.fewest_inputs);
  if (count > what.most_inputs) Fail("{} inputs, but it takes {}", count, what.most_inputs);
  Call call(to, what.op, opset, output_count);
  call.inputs_ = std::move(inputs);
  call.settings_ = std::move(settings);
  if (call.Has(0) && !what.dtypes.contains(call.dtype())) Fail("it does not take {}", call.dtype());

  // Before opset 7, these were a hint about memory and a permission to broadcast, which is now the
  // default.
  if (opset < 7) call.Ignore({"consumed_inputs", "broadcast"});
  Values results = what.read(call);
  if (!call.settings_.empty()) Fail("unsupported attribute {}", call.settings_.begin()->first);
  return results;
}

ValueId Call::operator[](size_t input) const {
  if (!Has(input)) Fail("input {} is missing", input);
  return *inputs_[input];
}

Values Call::Inputs() const {
  Values values;
  for (size_t i = 0; i < inputs_.size(); ++i) values.push_back((*this)[i]);
  return values;
}

void Call::Refuse(size_t input, std::string_view name) const {
  if (Has(input)) Fail("unsupported input {}", name);
}

Values Call::As(std::string_view name, const Values& inputs) {
  const Operator& other = *FindOperator(name);
  Call call(to, other.op, opset, output_count);
  call.inputs_.assign_range(inputs);
  call.settings_ = std::move(settings_);
  Values results = other.read(call);
  settings_ = std::move(call.settings_);
  return results;
}

void Call::Expect(std::string_view name, int64_t only) {
  if (const int64_t value = Int(name, only); value != only) Fail("unsupported {} {}", name, value);
}

std::optional<Setting> Call::Take(std::string_view name) {
  const auto found = settings_.find(name);
  if (found == settings_.end()) return std::nullopt;
  return std::move(settings_.extract(found).mapped());
}

std::optional<Setting> Call::Peek(std::string_view name) const {
  const auto found = settings_.find(name);
  return found == settings_.end() ? std::nullopt : std::optional(found->second);
}

void Call::Ignore(std::initializer_list<std::string_view> names) {
  for (std::string_view name : names) Take(name);
}

int64_t Call::Int(std::string_view name, std::optional<int64_t> usual) {
  const std::optional<int64_t> value = Find<int64_t>(name);
  if (!value && !usual) Fail("the attribute {} is missing", name);
  return value ? *value : *usual;
}

std::optional<size_t> Call::Position(std::string_view name,
                                     std::span<const std::string_view> texts) {
  const std::optional<std::string> text = Find<std::string>(name);
  if (!text) return std::nullopt;
  const auto found = std::ranges::find(texts, *text);
  if (found == texts.end()) Fail("unsupported {} {:?}", name, *text);
  return found - texts.begin();
}

std::optional<Ints> Call::FindList(std::string_view name, size_t input) {
  if (!Has(input)) return Find<Ints>(name);
  const TensorType type = to.TypeOf((*this)[input]);
  if (type.element_count() > kLongestList) Fail("{} is {}, which is too long", name, type);
  return to.KnownInts((*this)[input]);
}

Ints Call::List(std::string_view name, size_t input) {
  std::optional<Ints> list = FindList(name, input);
  if (!list) Fail("{} is missing", name);
  return *std::move(list);
}

Values Directly(Call& call) { return call.to.AddNode(call.op, call.Inputs()); }

Ints AllAxes(int64_t rank, int64_t first) {
  return {std::from_range, std::views::iota(std::min(first, rank), rank)};
}

ValueId WithLength(Importer& to, ValueId x, int64_t axis, int64_t length, double fill) {
  const Shape shape = to.ShapeOf(x);
  if (length < 0 || length > kMaxElements) Fail("a length of {}", length);
  if (length <= shape[axis]) return SliceAxis(to, x, axis, {0, length});
  Ints pads(2 * shape.size());
  pads[shape.size() + axis] = length - shape[axis];
  return to.Add(Op::kPad, {x, ScalarLike(to, x, fill)}, {{Attr::kPads, pads}});
}

ValueId Widened(Importer& to, ValueId x) {
  return kHalves.contains(to.DTypeOf(x)) ? Cast(to, x, DType::kF32) : x;
}

}  // namespace lockstep::runtime::onnx_reader
