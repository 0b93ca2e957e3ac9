#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "generators/values.h"
#include "generators/variants.h"
#include "specs/scalars.h"

namespace lockstep {
namespace {

// The attributes that say how large something is.
constexpr std::array kSizeLists = {Attr::kKernel, Attr::kPads, Attr::kShape, Attr::kSizes};

// What SmallerShapes lowers.
int64_t Bulk(const Graph& graph) {
  int64_t bulk = 0;
  for (const Value& value : graph.values()) {
    int64_t elements = 1;
    for (int64_t dim : value.type.shape) elements *= std::max<int64_t>(dim, 1);
    bulk += elements + value.type.rank();
  }
  for (const Node& node : graph.nodes()) {
    if (node.attributes.Find(Attr::kKernel))
      bulk += ElementCount(node.attributes.List(Attr::kKernel));
  }
  return bulk;
}

// Lengths below `length` to try, boldest first.
std::set<int64_t> Shorter(int64_t length, int64_t least) {
  std::set<int64_t> lengths = {least, 2, length / 4, length / 2, length * 3 / 4, length - 1};
  std::erase_if(lengths, [&](int64_t other) { return other < least || other >= length; });
  return lengths;
}

std::generator<Sketch> ShorterLeaves(const Sketch& whole, ValueId id) {
  const Tensor& tensor = whole.leaves[id]->tensor;
  // Cutting would part the scales from their slices.
  if (tensor.type().quantization && tensor.type().quantization->axis) co_return;
  for (size_t axis = 0; axis < tensor.shape().size(); ++axis) {
    for (int64_t length : Shorter(tensor.shape()[axis], 1)) {
      for (bool keep_end : {false, true}) {
        Sketch sketch = whole;
        Shape shape = tensor.shape();
        shape[axis] = length;
        sketch.keep_end = keep_end;
        sketch.leaves[id]->tensor = Resized(tensor, shape, keep_end);
        co_yield std::move(sketch);
      }
    }
    if (tensor.shape()[axis] != 1) continue;
    Sketch sketch = whole;
    Shape shape = tensor.shape();
    shape.erase(shape.begin() + axis);
    sketch.leaves[id]->tensor = Tensor(tensor.type().WithShape(shape), tensor.bytes());
    co_yield std::move(sketch);
  }
}

std::generator<Sketch> ShorterList(const Sketch& whole, NodeId n, Attr attr) {
  const Ints& list = whole.nodes[n].attributes.List(attr);
  for (size_t i = 0; i < list.size(); ++i) {
    for (int64_t length : Shorter(list[i], attr == Attr::kPads ? 0 : 1)) {
      Sketch sketch = whole;
      Ints shorter = list;
      shorter[i] = length;
      sketch.nodes[n].attributes.Set(attr, shorter);
      co_yield std::move(sketch);
    }
  }
}

std::generator<Sketch> ShorterAnything(const Sketch& whole) {
  for (ValueId id = 0; id < whole.leaves.size(); ++id) {
    if (whole.leaves[id]) co_yield std::ranges::elements_of(ShorterLeaves(whole, id));
  }
  for (NodeId n = 0; n < whole.nodes.size(); ++n) {
    for (Attr attr : kSizeLists) {
      if (!whole.nodes[n].attributes.Find(attr)) continue;
      co_yield std::ranges::elements_of(ShorterList(whole, n, attr));
    }
  }
}

// Whether the value is read as indices or as a condition, and so cannot take any dtype or contents.
bool Selects(const Graph& graph, ValueId id) {
  return std::ranges::any_of(graph.nodes(), [&](const Node& node) {
    return (node.op == Op::kGather && node.operands[1] == id) ||
           (node.op == Op::kWhere && node.operands[0] == id);
  });
}

TracedCase WithNewData(const TracedCase& source, uint64_t seed,
                       Tensor (*replacement)(Random& random, const Tensor& old)) {
  Sketch sketch(source);
  for (ValueId id = 0; id < sketch.leaves.size(); ++id) {
    if (!sketch.leaves[id] || Selects(source.graph(), id)) continue;
    Random random(seed, id);
    sketch.leaves[id]->tensor = replacement(random, sketch.leaves[id]->tensor);
  }
  return sketch.Build().value();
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

std::optional<TracedCase> Retyped(const TracedCase& source, const std::map<DType, DType>& renames) {
  Sketch sketch(source);
  for (ValueId id = 0; id < sketch.leaves.size(); ++id) {
    if (!sketch.leaves[id] || Selects(source.graph(), id)) continue;
    Tensor& tensor = sketch.leaves[id]->tensor;
    if (renames.contains(tensor.dtype())) tensor = Converted(tensor, renames.at(tensor.dtype()));
  }
  for (Node& node : sketch.nodes) {
    if (node.op != Op::kCast || !renames.contains(node.attributes.Type(Attr::kTo))) continue;
    node.attributes.Set(Attr::kTo, renames.at(node.attributes.Type(Attr::kTo)));
  }
  return sketch.Build();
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

Variants SmallerShapes(const TracedCase& source) {
  const Sketch whole(source);
  const int64_t bulk = Bulk(source.graph());
  for (const Sketch& sketch : ShorterAnything(whole)) {
    std::optional<TracedCase> variant = sketch.Build();
    if (variant && Bulk(variant->graph()) >= bulk) variant.reset();
    co_yield std::move(variant);
  }
}

Variants PlainerValues(const TracedCase& source) {
  const Sketch whole(source);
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
          if (std::ranges::equal(edited, scalars, [](Scalar a, Scalar b) {
                return a == b || (std::isnan(a) && std::isnan(b));
              })) {
            continue;
          }
          Sketch sketch = whole;
          sketch.leaves[id]->tensor = MakeTensor(tensor.type(), edited);
          co_yield sketch.Build();
        }
      }
    }
  }
}

TracedCase WithSmallIntegers(const TracedCase& source) {
  return WithNewData(source, 0, [](Random& random, const Tensor& old) {
    return RandomTensor(random, old.type(), {.mood = Mood::kExact});
  });
}

TracedCase WithValuesRedrawn(const TracedCase& source, uint64_t seed) {
  return WithNewData(source, seed, [](Random& random, const Tensor& old) {
    std::vector<Scalar> scalars = ReadScalars(old);
    const auto odd = std::ranges::find_if(scalars, [](Scalar x) { return !std::isfinite(x); });
    if (odd != scalars.end()) scalars[random.Below(std::ssize(scalars))] = *odd;
    random.Shuffle(scalars);
    return MakeTensor(old.type(), scalars);
  });
}

Variants PlainerDTypes(const TracedCase& source) {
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
