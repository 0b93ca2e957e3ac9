#include "reference/converters/pytorch/exported_graph.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "reference/converters/common/open_sizes.h"

namespace lockstep::pt2 {
namespace {

using aten::TensorId;
using aten::Trace;

// The file's own numbers. Those that are never written have 0.
constexpr ByDType<int> kDTypeCodes = {
    {DType::kBool, 12},    {DType::kI4, 0},         {DType::kI8, 2},     {DType::kI16, 3},
    {DType::kI32, 4},      {DType::kI64, 5},        {DType::kU4, 0},     {DType::kU8, 1},
    {DType::kU16, 28},     {DType::kU32, 34},       {DType::kU64, 35},   {DType::kF16, 6},
    {DType::kBF16, 13},    {DType::kF32, 7},        {DType::kF64, 8},    {DType::kC64, 10},
    {DType::kC128, 11},    {DType::kI2, 0},         {DType::kU2, 0},     {DType::kF4E2M1, 0},
    {DType::kF8E4M3FN, 0}, {DType::kF8E4M3FNUZ, 0}, {DType::kF8E5M2, 0}, {DType::kF8E5M2FNUZ, 0},
    {DType::kF8E8M0, 0}};
// By aten::MemoryFormat.
constexpr std::array kMemoryFormatCodes = {1, 4, 2, 3};
constexpr int kStridedLayoutCode = 7;

// One step of a SizeFormula: its name in SymPy, and in Python's module `operator`.
struct Arithmetic {
  std::string_view in_sympy;
  std::string_view in_python;
  int64_t (*apply)(int64_t, int64_t);
};
constexpr Arithmetic kSum = {"Add", "add", [](int64_t a, int64_t b) { return a + b; }};
constexpr Arithmetic kProduct = {"Mul", "mul", [](int64_t a, int64_t b) { return a * b; }};
constexpr Arithmetic kQuotient = {"FloorDiv", "floordiv",
                                  [](int64_t a, int64_t b) { return a / b; }};

// An integer that may depend on open sizes.
struct Size {
  // As SymPy's srepr prints it.
  std::string expression;
  // Its value on one occasion, by which PyTorch takes decisions.
  int64_t hint;
  // As an argument: the number, or the name of the node that computes it.
  Json argument;

  static Size Of(int64_t number) {
    return {StrFormat("Integer({})", number), number, Union("as_int", number)};
  }
  Json Described() const {
    if (argument.contains("as_int")) return argument;
    return Union("as_expr", {{"expr_str", expression}, {"hint", Union("as_int", hint)}});
  }
};

// JSON has no numbers for these.
Json RealOf(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  return number;
}

bool Varies(const Ints& values) {
  return std::ranges::count(values, values.front()) < std::ssize(values);
}

// With 0 for each integer that may depend on a size.
Trace WithoutSizes(Trace trace) {
  for (aten::StridedLayout& layout : trace.layouts)
    layout = {layout.dtype, Shape(layout.shape.size())};
  for (aten::Call& call : trace.calls) {
    for (aten::Argument& argument : call.arguments) {
      if (auto* number = std::get_if<int64_t>(&argument.value)) *number = 0;
      if (auto* numbers = std::get_if<Ints>(&argument.value)) std::ranges::fill(*numbers, 0);
    }
  }
  return trace;
}

class GraphWriter {
 public:
  explicit GraphWriter(std::span<const Trace> traces) : traces_(traces), first_(traces.front()) {
    for (size_t id = 0; id < first_.layouts.size(); ++id) names_.push_back(StrFormat("t_{}", id));
    for (const auto& [k, weight] : std::views::enumerate(first_.weights)) {
      names_[std::to_underlying(weight.id)] = StrFormat("weight_{}", k);
    }
    for (const auto [k, id] : std::views::enumerate(first_.inputs)) {
      names_[std::to_underlying(id)] = StrFormat("input_{}", k);
    }
    FindOpenSizes();
  }

  ExportedGraph Write() && {
    for (size_t id = 0; id < names_.size(); ++id) {
      graph_["tensor_values"][names_[id]] = LayoutOf(id);
    }
    for (const aten::Weight& weight : first_.weights)
      graph_["inputs"].push_back(Encoded(weight.id));
    for (TensorId id : first_.inputs) graph_["inputs"].push_back(Encoded(id));
    for (size_t i = 0; i < first_.calls.size(); ++i) AddCall(i);
    for (TensorId id : first_.outputs) graph_["outputs"].push_back(Encoded(id));
    return {std::move(graph_), std::move(ranges_)};
  }

 private:
  // One value for each occasion.
  Ints Across(const std::function<int64_t(const Trace&)>& value) const {
    return {std::from_range, traces_ | std::views::transform(value)};
  }

  Ints SizesOf(size_t id, size_t axis) const {
    return Across([&](const Trace& trace) { return trace.layouts[id].shape[axis]; });
  }

  // Hints come from the largest occasion, since PyTorch treats sizes of 0 and 1 as special.
  void FindOpenSizes() {
    Ints totals(traces_.size());
    for (TensorId input : first_.inputs) {
      const auto id = static_cast<TensorIndex>(input);
      for (int64_t axis = 0; axis < std::ssize(first_.layouts[id].shape); ++axis) {
        const Ints sizes = SizesOf(id, axis);
        if (!Varies(sizes) || !open_.try_emplace(sizes, id, axis).second) continue;
        std::ranges::transform(totals, sizes, totals.begin(), std::plus());
      }
    }
    hinted_ = std::ranges::max_element(totals) - totals.begin();
  }

  Size Symbol(const Ints& values) {
    const std::string name =
        symbols_.try_emplace(values, StrFormat("s{}", symbols_.size())).first->second;
    if (open_.contains(values)) ranges_[name] = {{"min_val", 0}, {"max_val", nullptr}};
    return {StrFormat("Symbol('{}', positive=True, integer=True)", name), values[hinted_]};
  }

  // With `computes`, it also adds the nodes that compute the size.
  Size Evaluated(const SizeFormula& formula, bool computes) {
    const auto step = [&](const Arithmetic& op, const Size& a, const Size& b) {
      Size result = {StrFormat("{}({}, {})", op.in_sympy, a.expression, b.expression),
                     op.apply(a.hint, b.hint)};
      if (computes) {
        AddSizeNode(StrFormat("_operator.{}", op.in_python),
                    Json::array({Input("a", Encoded(a)), Input("b", Encoded(b))}), result);
      }
      return result;
    };
    std::optional<Size> total;
    for (const auto [id, axis] : formula.sizes) {
      Size size = Symbol(SizesOf(id, axis));
      if (computes) {
        AddSizeNode("torch.ops.aten.sym_size.int",
                    Json::array({Input("self", Encoded(static_cast<TensorId>(id))),
                                 Input("dim", Union("as_int", axis))}),
                    size);
      }
      total = total ? step(formula.is_sum ? kSum : kProduct, *total, size) : size;
    }
    Size x = total.value();
    if (formula.factor != 1) x = step(kProduct, x, Size::Of(formula.factor));
    if (formula.divisor != 1) x = step(kQuotient, x, Size::Of(formula.divisor));
    return formula.offset == 0 ? x : step(kSum, x, Size::Of(formula.offset));
  }

  std::optional<SizeFormula> FormulaOf(const Ints& values) const {
    const auto is_huge = [](int64_t x) { return x > kMaxElements || x < -kMaxElements; };
    return std::ranges::any_of(values, is_huge) ? std::nullopt : FitFormula(values, open_);
  }

  // For an argument.
  Size Computed(const Ints& values) {
    if (!Varies(values)) return Size::Of(values.front());
    const std::optional<SizeFormula> formula = FormulaOf(values);
    if (!formula) throw ExportError("an argument depends on an open size in no simple way");
    return Evaluated(*formula, true);
  }

  // For a layout, where a size that follows no formula may stay unknown.
  Size Stated(const Ints& values) {
    if (!Varies(values)) return Size::Of(values.front());
    const std::optional<SizeFormula> formula = FormulaOf(values);
    return formula ? Evaluated(*formula, false) : Symbol(values);
  }

  Json LayoutOf(size_t id) {
    const aten::StridedLayout& layout = first_.layouts[id];
    Json sizes(layout.shape.size(), nullptr);
    Json strides = sizes;
    // What the stride would be in a contiguous tensor. PyTorch counts a size of 0 as 1 there.
    Size dense = Size::Of(1);
    Ints dense_values(traces_.size(), 1);
    for (size_t axis = layout.shape.size(); axis-- > 0;) {
      const Ints values = SizesOf(id, axis);
      const Size size = Stated(values);
      const Ints steps = Across([&](const Trace& each) { return each.layouts[id].strides[axis]; });
      sizes[axis] = size.Described();
      strides[axis] = (steps == dense_values && Varies(steps) ? dense : Stated(steps)).Described();
      for (auto [product, n] : std::views::zip(dense_values, values)) {
        product *= std::max<int64_t>(n, 1);
      }
      dense = {StrFormat("Mul({}, {})", dense.expression, size.expression), dense_values[hinted_]};
    }
    const Ints offsets = Across([&](const Trace& each) { return each.layouts[id].offset; });
    return {{"dtype", kDTypeCodes[layout.dtype]},
            {"sizes", sizes},
            {"strides", strides},
            {"storage_offset", Stated(offsets).Described()},
            {"requires_grad", false},
            {"device", {{"type", "cpu"}}},
            {"layout", kStridedLayoutCode}};
  }

  static Json Input(const std::string& name, const Json& argument, bool by_keyword = false) {
    return {{"name", name}, {"arg", argument}, {"kind", by_keyword ? 2 : 1}};
  }

  void AddNode(const std::string& target, const Json& inputs, const Json& outputs) {
    graph_["nodes"].push_back({{"target", target},
                               {"inputs", inputs},
                               {"outputs", outputs},
                               {"metadata", Json::object()}});
  }

  void AddSizeNode(const std::string& target, const Json& inputs, Size& result) {
    const std::string name = StrFormat("size_{}", graph_["sym_int_values"].size());
    graph_["sym_int_values"][name] = result.Described();
    result.argument = Union("as_name", name);
    AddNode(target, inputs, Json::array({Encoded(result)}));
  }

  void AddCall(size_t i) {
    const aten::Call& call = first_.calls[i];
    Json inputs = Json::array();
    for (const auto& [k, argument] : std::views::enumerate(call.arguments)) {
      inputs.push_back(Input(argument.name, ArgumentOf(i, k), argument.is_keyword_only));
    }
    Json outputs = Json::array();
    for (TensorId id : call.results) outputs.push_back(Encoded(id));
    AddNode(StrFormat("torch.ops.aten.{}.{}", call.op.substr(call.op.rfind(':') + 1),
                      call.overload.empty() ? "default" : call.overload),
            inputs, call.gives_list ? Json::array({Encoded(call.results)}) : outputs);
  }

  Json ArgumentOf(size_t i, size_t k) {
    const auto in = [&](const Trace& each) -> auto& { return each.calls[i].arguments[k].value; };
    const auto encode = [&]<class T>(const T& value) {
      if constexpr (std::same_as<T, int64_t>) {
        return Encoded(Computed(Across([&](const Trace& each) { return std::get<T>(in(each)); })));
      } else if constexpr (std::same_as<T, Ints>) {
        Json sizes = Json::array();
        for (size_t at = 0; at < value.size(); ++at) {
          const auto item = [&](const Trace& each) { return std::get<T>(in(each))[at]; };
          sizes.push_back(Computed(Across(item)).argument);
        }
        const auto is_same = [&](const Trace& each) { return in(each) == in(first_); };
        return std::ranges::all_of(traces_, is_same) ? Union("as_ints", value)
                                                     : Union("as_sym_ints", sizes);
      } else {
        return Encoded(value);
      }
    };
    return std::visit(encode, in(first_));
  }

  Json NameOf(TensorId id) const { return Union("name", names_[std::to_underlying(id)]); }

  static Json Encoded(std::monostate /*none*/) { return Union("as_none", true); }
  static Json Encoded(bool flag) { return Union("as_bool", flag); }
  static Json Encoded(double number) { return Union("as_float", RealOf(number)); }
  static Json Encoded(const std::string& text) { return Union("as_string", text); }
  static Json Encoded(DType dtype) { return Union("as_scalar_type", kDTypeCodes[dtype]); }
  static Json Encoded(aten::MemoryFormat format) {
    return Union("as_memory_format", kMemoryFormatCodes[std::to_underlying(format)]);
  }
  static Json Encoded(const std::vector<double>& numbers) { return Union("as_floats", numbers); }
  static Json Encoded(const Size& size) {
    return size.argument.contains("as_int") ? size.argument : Union("as_sym_int", size.argument);
  }
  Json Encoded(TensorId id) const { return Union("as_tensor", NameOf(id)); }
  Json Encoded(const aten::TensorIds& ids) const {
    Json items = Json::array();
    for (TensorId id : ids) items.push_back(NameOf(id));
    return Union("as_tensors", items);
  }
  Json Encoded(const aten::OptionalTensorIds& ids) const {
    Json items = Json::array();
    for (const auto& id : ids) items.push_back(id ? Encoded(*id) : Encoded(std::monostate()));
    return Union("as_optional_tensors", items);
  }

  std::span<const Trace> traces_;
  const Trace& first_;
  // By TensorId.
  std::vector<std::string> names_;
  KnownSizes open_;
  size_t hinted_ = 0;
  // By their values on each occasion.
  std::map<Ints, std::string> symbols_;
  Json ranges_ = Json::object();
  Json graph_ = {{"inputs", Json::array()},          {"outputs", Json::array()},
                 {"nodes", Json::array()},           {"tensor_values", Json::object()},
                 {"sym_int_values", Json::object()}, {"sym_bool_values", Json::object()}};
};

}  // namespace

ExportedGraph WriteGraph(std::span<const Trace> traces) {
  for (const Trace& trace : traces | std::views::drop(1)) {
    if (WithoutSizes(trace) != WithoutSizes(traces.front())) {
      throw ExportError("the program would differ at other sizes");
    }
  }
  return GraphWriter(traces).Write();
}

}  // namespace lockstep::pt2
