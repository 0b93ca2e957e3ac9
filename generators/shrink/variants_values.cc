#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "generators/random/values.h"
#include "generators/shrink/variants.h"
#include "reference/evaluation/domain.h"
#include "reference/evaluation/evaluate.h"
#include "specs/ops/operand_types.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

// Whether the value is read as indices or as a condition, and so cannot take any dtype or contents.
bool Selects(const Graph& graph, ValueId id) {
  return std::ranges::any_of(graph.nodes(), [&](const Node& node) {
    return (node.op == Op::kWhere && node.operands[0] == id) ||
           std::ranges::any_of(IndexRangesOf(graph, node), [&](const IndexRange& range) {
             return node.operands[range.operand] == id;
           });
  });
}

// Such weights have a narrower range than their dtype.
bool IsDynamicRangeWeights(const Graph& graph, ValueId id) {
  return std::ranges::any_of(graph.nodes(), [&](const Node& node) {
    return IsDynamicRange(node.attributes) && node.operands[1] == id;
  });
}

TracedCase WithNewData(const TracedCase& source, uint64_t seed,
                       Tensor (*replacement)(Random& random, const Tensor& old)) {
  EditableCase editable(source);
  for (ValueId id = 0; id < editable.leaves.size(); ++id) {
    if (!editable.leaves[id] || Selects(source.graph(), id)) continue;
    if (IsDynamicRangeWeights(source.graph(), id)) continue;
    Random random(seed, id);
    editable.leaves[id]->tensor = replacement(random, editable.leaves[id]->tensor);
  }
  return editable.Build().value_or(source);
}

bool AreSame(const std::vector<Scalar>& some, const std::vector<Scalar>& others) {
  return std::ranges::equal(some, others, IsSameScalar);
}

// Each leaves a value alone unless it can make it plainer: 0 before 1 before whole numbers.
constexpr auto kPlainerScalars = std::to_array<Scalar (*)(Scalar)>({
    [](Scalar) -> Scalar { return 0; },
    [](Scalar x) -> Scalar { return x == 0 ? x : 1; },
    [](Scalar x) { return std::isfinite(x) ? std::round(x) : x; },
});

Tensor Converted(const Tensor& tensor, DType to) {
  std::vector<Scalar> scalars;
  const std::vector<Scalar> from = ReadScalars(tensor);
  for (size_t i = 0; i < from.size(); i += ScalarsPerElement(tensor.dtype())) {
    const bool fits = to == DType::kF32 || std::abs(from[i]) < 0x1p31;
    scalars.push_back(fits ? from[i] : 0);
  }
  return MakeTensor({to, tensor.shape()}, scalars);
}

std::optional<TracedCase> Dequantized(const TracedCase& source) {
  EditableCase editable(source);
  bool any = false;
  for (std::optional<Leaf>& leaf : editable.leaves) {
    if (!leaf || !leaf->tensor.type().quantization) continue;
    if (!kQuantizable.contains(leaf->tensor.dtype())) return std::nullopt;
    const Bounds stored(leaf->tensor);
    leaf->tensor = EvaluateOp(Op::kDequantize, std::array{&stored}, {}).front().Representative();
    any = true;
  }
  for (Node& node : editable.nodes) {
    if (!node.attributes.Find(Attr::kQuantization)) continue;
    node.attributes.Set(Attr::kQuantization, std::optional<Quantization>());
    node.attributes = WithoutDynamicRange(node.attributes);
  }
  return any ? editable.Build() : std::nullopt;
}

// Those of the data leaves and of the casts' results, in order of appearance.
std::vector<DType> ChosenDTypes(const Graph& graph) {
  std::vector<DType> dtypes;
  for (ValueId id = 0; id < graph.values().size(); ++id) {
    const Value& value = graph.values()[id];
    const bool chosen =
        value.producer ? graph.nodes()[*value.producer].op == Op::kCast : !Selects(graph, id);
    if (chosen && !std::ranges::contains(dtypes, value.type.dtype)) {
      dtypes.push_back(value.type.dtype);
    }
  }
  return dtypes;
}

}  // namespace

Variants PlainerValues(const TracedCase& source) {
  const EditableCase whole(source);
  for (ValueId id = 0; id < whole.leaves.size(); ++id) {
    if (!whole.leaves[id]) continue;
    const Tensor& tensor = whole.leaves[id]->tensor;
    const std::vector<Scalar> scalars = ReadScalars(tensor);
    // Nobody reads a large tensor's values one by one.
    const size_t shortest_run = std::max<size_t>(scalars.size() / 32, 1);
    for (size_t run = scalars.size(); run >= shortest_run; run /= 2) {
      for (size_t start = 0; start < scalars.size(); start += run) {
        for (const auto plainer : kPlainerScalars) {
          std::vector<Scalar> edited = scalars;
          for (size_t i = start; i < std::min(start + run, edited.size()); ++i) {
            edited[i] = plainer(edited[i]);
          }
          Tensor stored = MakeTensor(tensor.type(), edited);
          // A dtype may lack the plainer value, as e8m0 lacks 0.
          if (AreSame(edited, scalars) || !AreSame(edited, ReadScalars(stored))) continue;
          EditableCase editable = whole;
          editable.leaves[id]->tensor = std::move(stored);
          co_yield editable.Build();
        }
      }
    }
  }
}

TracedCase WithSmallIntegers(const TracedCase& source, uint64_t seed) {
  return WithNewData(source, seed, [](Random& random, const Tensor& old) {
    return RandomTensor(random, old.type(), {.mode = InputMode::kExact});
  });
}

TracedCase WithSmallMagnitudes(const TracedCase& source) {
  return WithNewData(source, 0, [](Random&, const Tensor& old) {
    std::vector<Scalar> scalars = ReadScalars(old);
    for (Scalar& scalar : scalars) scalar = std::isfinite(scalar) ? std::fmod(scalar, 64) : scalar;
    return MakeTensor(old.type(), scalars);
  });
}

TracedCase WithValuesRedrawn(const TracedCase& source, uint64_t seed) {
  return WithNewData(source, seed, [](Random& random, const Tensor& old) {
    std::vector<Scalar> scalars = ReadScalars(old);
    const auto odd = std::ranges::find_if(scalars, [](Scalar x) { return !std::isfinite(x); });
    if (odd != scalars.end()) scalars[random.Below(std::ssize(scalars))] = *odd;
    random.Shuffle(scalars);
    if (HasFloatScalars(old.dtype()) && random.Chance(0.5)) {
      for (Scalar& scalar : scalars) scalar /= 16;
    }
    return MakeTensor(old.type(), scalars);
  });
}

std::optional<TracedCase> WithOneNonFinite(const TracedCase& source, uint64_t seed) {
  std::vector<Scalar> odd;
  for (const std::optional<Leaf>& leaf : EditableCase(source).leaves) {
    if (!leaf) continue;
    std::ranges::remove_copy_if(ReadScalars(leaf->tensor), std::back_inserter(odd),
                                [](Scalar x) { return std::isfinite(x); });
  }
  if (odd.empty()) return std::nullopt;
  EditableCase editable(WithSmallIntegers(source, seed));
  Tensor& first =
      (*std::ranges::find_if(editable.leaves, [](const std::optional<Leaf>& leaf) {
        return leaf && HasFloatScalars(leaf->tensor.dtype()) && !leaf->tensor.bytes().empty();
      }))->tensor;
  std::vector<Scalar> scalars = ReadScalars(first);
  Random random(seed, 0);
  const Scalar value = odd[random.Below(std::ssize(odd))];
  scalars[random.Below(std::ssize(scalars))] = value;
  first = MakeTensor(first.type(), scalars);
  return editable.Build();
}

Variants PlainerQuantization(const TracedCase& source) {
  const EditableCase whole(source);
  for (ValueId id = 0; id < whole.leaves.size(); ++id) {
    if (!whole.leaves[id] || !whole.leaves[id]->tensor.type().quantization) continue;
    const Tensor& tensor = whole.leaves[id]->tensor;
    TensorType per_tensor = tensor.type();
    if (const auto& [scales, zero_points, axis] = *tensor.type().quantization;
        axis && !scales.empty()) {
      per_tensor.quantization = {{scales[0]}, {zero_points[0]}};
    }
    TensorType unpacked = tensor.type();
    if (kPacked.contains(unpacked.dtype))
      unpacked.dtype = kSigned.contains(unpacked.dtype) ? DType::kI8 : DType::kU8;
    for (const TensorType& plainer : {per_tensor, unpacked}) {
      if (plainer == tensor.type()) continue;
      EditableCase editable = whole;
      editable.leaves[id]->tensor = MakeTensor(plainer, ReadScalars(tensor));
      co_yield editable.Build();
    }
  }
}

std::optional<TracedCase> Retyped(const TracedCase& source, const std::map<DType, DType>& renames) {
  EditableCase editable(source);
  for (ValueId id = 0; id < editable.leaves.size(); ++id) {
    if (!editable.leaves[id] || Selects(source.graph(), id)) continue;
    Tensor& tensor = editable.leaves[id]->tensor;
    if (renames.contains(tensor.dtype())) tensor = Converted(tensor, renames.at(tensor.dtype()));
  }
  for (Node& node : editable.nodes) {
    if (node.op != Op::kCast || !renames.contains(node.attributes.Type(Attr::kTo))) continue;
    node.attributes.Set(Attr::kTo, renames.at(node.attributes.Type(Attr::kTo)));
  }
  return editable.Build();
}

Variants PlainerDTypes(const TracedCase& source) {
  co_yield Dequantized(source);
  const std::vector<DType> dtypes = ChosenDTypes(source.graph());
  // A cast's two dtypes must move together, or they would meet and the cast would vanish.
  const std::vector<DType> plainest_cast = {DType::kF32, DType::kI32};
  if (dtypes == plainest_cast) co_return;
  if (dtypes.size() == 2) {
    co_yield Retyped(source, {{dtypes[0], DType::kF32}, {dtypes[1], DType::kI32}});
  }
  for (DType dtype : dtypes) {
    for (DType plain : plainest_cast) {
      if (dtype == plain) break;
      co_yield Retyped(source, {{dtype, plain}});
    }
  }
}

}  // namespace lockstep
