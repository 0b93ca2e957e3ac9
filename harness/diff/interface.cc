#include "harness/diff/interface.h"

#include <algorithm>
#include <tuple>

namespace lockstep::diff {
namespace {

// Below this, two tensors are no more alike than unrelated ones with a common mean can be.
constexpr double kRelatedDb = 10;

// The position of the original's input that the converted model's input k stands for: the one with
// its name, or else the first that `fits`, from position k on. It is added to `taken`.
std::optional<size_t> InputFor(const Graph& original, size_t k, const std::string& name,
                               const std::function<bool(const TensorType&)>& fits,
                               std::vector<size_t>& taken) {
  const size_t count = original.inputs().size();
  for (const bool by_name : {true, false}) {
    for (size_t i = 0; i < count; ++i) {
      const size_t position = (k + i) % count;
      const Value& input = original.values()[original.inputs()[position]];
      if (std::ranges::contains(taken, position) || !fits(input.type)) continue;
      if (!by_name || (!name.empty() && input.name == name)) return taken.emplace_back(position);
    }
  }
  return std::nullopt;
}

size_t PositionOf(const Graph& graph, ValueId input) {
  return std::ranges::find(graph.inputs(), input) - graph.inputs().begin();
}

TensorType TypeAsRead(const Graph& graph, ValueId input) {
  for (const Node& node : graph.nodes()) {
    if (node.op == Op::kReinterpret && node.operands.front() == input &&
        !graph.TypeOf(input).quantization) {
      return graph.TypeOf(node.results.front());
    }
  }
  return graph.TypeOf(input);
}

// The shape under which a model that declares this takes the original's numbers.
std::optional<Shape> ShapeFor(const Shape& original, const std::optional<Shape>& declared) {
  if (!declared) return original;
  std::vector<Shape> shapes = {original, original, original};
  if (original.size() > 2) {
    std::ranges::rotate(shapes[1].begin() + 1, shapes[1].begin() + 2, shapes[1].end());
    std::ranges::rotate(shapes[2].begin() + 1, shapes[2].end() - 1, shapes[2].end());
  }
  for (const Shape& shape : shapes) {
    const auto fits = [](int64_t size, int64_t stated) {
      return stated == runtime::kOpenSize || size == stated;
    };
    if (std::ranges::equal(shape, *declared, fits)) return shape;
  }
  const bool is_reshape = !std::ranges::contains(*declared, runtime::kOpenSize) &&
                          ElementCount(*declared) == ElementCount(original);
  return is_reshape ? declared : std::nullopt;
}

}  // namespace

decltype(runtime::ReadOptions::ask) InputsLike(const Case& original) {
  // A reader may ask for an input again, once it needs its values.
  return [&original, taken = std::vector<size_t>()](
             size_t k, const std::string& name,
             const runtime::DeclaredType& declared) mutable -> std::optional<runtime::GivenInput> {
    const auto fits = [&](const TensorType& type) {
      return ShapeFor(type.shape, declared.shape).has_value();
    };
    if (k >= taken.size() && !InputFor(original.graph, k, name, fits, taken)) {
      Fail("the original has no input that could be its input {} ({:?})", k, name);
    }
    const Tensor& given = original.inputs[taken[k]];
    const TensorType type = {declared.dtype.value_or(given.dtype()),
                             *ShapeFor(given.shape(), declared.shape), declared.quantization};
    return runtime::GivenInput::Of(
        Converted(given, LayoutsBetween(type, given.type()).front(), type));
  };
}

std::vector<Pair> PairInputs(const Graph& original, const Graph& converted) {
  std::vector<Pair> pairs;
  std::vector<size_t> taken;
  for (ValueId id : converted.inputs()) {
    const Value& input = converted.values()[id];
    const auto fits = [&](const TensorType& type) {
      return type.scalar_count() == input.type.scalar_count();
    };
    const std::optional<size_t> k = InputFor(original, pairs.size(), input.name, fits, taken);
    if (!k) {
      Fail("input {} ({:?}) of the converted model is {}, and the original has none of that size",
           pairs.size(), input.name, input.type);
    }
    const Value& other = original.values()[original.inputs()[*k]];
    pairs.push_back({original.inputs()[*k], id, LayoutsBetween(other.type, input.type).front(),
                     other.name == input.name ? PairedBy::kName : PairedBy::kPosition});
  }
  return pairs;
}

RealInputTypes::RealInputTypes(const Graph& a, const Graph& b) {
  for (ValueId id : a.inputs()) original.push_back(TypeAsRead(a, id));
  for (const Pair& pair : PairInputs(a, b)) {
    TensorType& first = original[PositionOf(a, pair.original)];
    TensorType& second = converted.emplace_back(TypeAsRead(b, pair.converted));
    const std::optional<Quantization> known =
        first.quantization ? first.quantization : second.quantization;
    if (first.dtype != second.dtype || !known || known->axis) continue;
    if (!first.quantization) first.quantization = known;
    if (!second.quantization) second.quantization = known;
  }
}

std::vector<Tensor> ConvertInputs(const Case& original, const Graph& converted) {
  const RealInputTypes types(original.graph, converted);
  std::vector<Tensor> inputs;
  for (const Pair& pair : PairInputs(original.graph, converted)) {
    const size_t k = PositionOf(original.graph, pair.original);
    const Tensor real = Converted(Tensor(types.original[k], original.inputs[k].bytes()),
                                  Inverse(pair.layout), types.converted[inputs.size()]);
    inputs.emplace_back(converted.TypeOf(pair.converted), real.bytes());
  }
  return inputs;
}

std::vector<std::optional<OutputMatch>> MatchOutputs(const Network& original,
                                                     std::span<const Tensor> expected,
                                                     const Network& converted,
                                                     std::span<const Tensor> got) {
  // The name decides, then the values, then the position: converters rename and reorder outputs.
  using Rank = std::tuple<bool, double, bool>;
  std::vector<std::tuple<Rank, size_t, OutputMatch>> choices;
  for (size_t i = 0; i < expected.size(); ++i) {
    const Numbers numbers = NumbersOf(expected[i]);
    const std::string& name = original.graph().values()[original.graph().outputs()[i]].name;
    for (size_t k = 0; k < got.size(); ++k) {
      const bool same_name =
          !name.empty() && name == converted.graph().values()[converted.graph().outputs()[k]].name;
      for (const Layout& layout : LayoutsBetween(expected[i].type(), got[k].type())) {
        // With one shape, another layout is a fault too.
        if (expected[i].shape() == got[k].shape() && layout != Layout()) continue;
        const double db = Between(numbers, NumbersOf(got[k], layout)).Db();
        choices.emplace_back(Rank{same_name, std::max(db, kRelatedDb), i == k}, i,
                             OutputMatch{k, layout});
      }
    }
  }
  std::ranges::stable_sort(choices, std::greater(), [](const auto& c) { return std::get<0>(c); });
  std::vector<std::optional<OutputMatch>> matches(expected.size());
  std::vector<bool> taken(got.size());
  for (const auto& [rank, i, match] : choices) {
    if (matches[i] || taken[match.position]) continue;
    matches[i] = match;
    taken[match.position] = true;
  }
  return matches;
}

}  // namespace lockstep::diff
