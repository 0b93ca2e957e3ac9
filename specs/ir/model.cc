#include "specs/ir/model.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "specs/ir/regions.h"

namespace lockstep {
namespace {

// The copied sizes are cancelled first, since they may be 0.
Shape ReshapedTo(Shape shape, const Ints& follows, Shape x) {
  if (follows.size() != shape.size()) return shape;
  int64_t fixed = 1;
  for (auto [size, axis] : std::views::zip(shape, follows)) {
    if (axis >= std::ssize(x)) Fail("it follows axis {} of {}", axis, x);
    if (axis >= 0) size = std::exchange(x[axis], 1);
    if (axis == kFixedSize) fixed *= size;
  }
  const auto rest = std::ranges::find(follows, kRemainingSize);
  if (rest != follows.end() && fixed > 0) shape[rest - follows.begin()] = ElementCount(x) / fixed;
  return shape;
}

// Sizes that equalled the operand's go on doing so, among the first `axes` of the operand.
Shape Following(Shape shape, const Shape& before, const Shape& after, size_t axes) {
  const size_t offset = shape.size() - before.size();
  for (size_t axis = 0; axis < std::min(axes, before.size()); ++axis) {
    if (shape[offset + axis] == before[axis]) shape[offset + axis] = after[axis];
  }
  return shape;
}

// A slice with steps of 1 or -1 keeps its distance from both ends.
void FollowWithSlice(Attributes& attributes, const Shape& before, const Shape& after) {
  Ints starts = attributes.List(Attr::kStarts);
  Ints sizes = attributes.List(Attr::kSizes);
  const Ints steps = attributes.List(Attr::kSteps);
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    const int64_t step = steps.empty() ? 1 : steps[axis];
    if (std::abs(step) == 1) sizes[axis] += after[axis] - before[axis];
    if (step == -1) starts[axis] += after[axis] - before[axis];
  }
  attributes.Set(Attr::kStarts, starts);
  attributes.Set(Attr::kSizes, sizes);
}

}  // namespace

// NOLINTBEGIN(misc-no-recursion): kMaxNesting bounds it.
Attributes WithRegionsFor(Op op, Attributes attributes, std::span<const TensorType> operands) {
  const TensorTypes parameters = ParameterTypes(op, operands, attributes);
  TensorTypes results = attributes.Results();
  const auto resize = [&](Attr attr) {
    Graph region = Resized(attributes.GraphOf(attr), parameters);
    TensorTypes outputs = TypesOf(region, region.outputs());
    attributes.Set(attr, AsRegion(std::move(region)));
    return outputs;
  };
  if (op == Op::kIf) {
    const Graph& then = attributes.GraphOf(Attr::kThen);
    const bool took_then = TypesOf(then, then.outputs()) == results;
    const TensorTypes of_then = resize(Attr::kThen);
    const TensorTypes of_else = resize(Attr::kElse);
    attributes.Set(Attr::kResults, took_then ? of_then : of_else);
    return attributes;
  }
  const size_t carried = attributes.Int(Attr::kCarried);
  TensorTypes outputs = resize(Attr::kBody);
  for (size_t k = 0; auto [result, output] : std::views::zip(results, outputs)) {
    if (k++ >= carried) {
      output.shape.insert(output.shape.begin(), op == Op::kScan
                                                    ? operands[0].shape[attributes.Int(Attr::kAxis)]
                                                    : result.shape.front());
    }
    result = output;
  }
  attributes.Set(Attr::kResults, results);
  return attributes;
}

Attributes AttributesFor(Op op, Attributes attributes, std::span<const TensorType> before,
                         std::span<const TensorType> after) {
  if (std::ranges::equal(before, after)) return attributes;
  if (kControlFlowOps.contains(op)) return WithRegionsFor(op, std::move(attributes), after);
  const Shape& from = before[0].shape;
  const Shape& to = after[0].shape;
  if (from.size() != to.size()) Fail("{} has become {}", before[0], after[0]);
  if (op == Op::kSlice) FollowWithSlice(attributes, from, to);
  if (op == Op::kSplit) {
    Ints sizes = attributes.List(Attr::kSizes);
    sizes.back() += to[attributes.Int(Attr::kAxis)] - from[attributes.Int(Attr::kAxis)];
    attributes.Set(Attr::kSizes, sizes);
  }
  if (!attributes.Find(Attr::kShape)) return attributes;
  const Shape shape = attributes.List(Attr::kShape);
  // A resize keeps its spatial sizes.
  attributes.Set(Attr::kShape,
                 op == Op::kReshape
                     ? ReshapedTo(shape, attributes.List(Attr::kFollows), to)
                     : Following(shape, from, to, op == Op::kBroadcast ? from.size() : 2));
  return attributes;
}

Graph Resized(const Graph& graph, std::span<const TensorType> inputs) {
  if (inputs.size() != graph.inputs().size()) {
    Fail("the graph takes {} inputs, but {} were given", graph.inputs().size(), inputs.size());
  }
  GraphBuilder builder;
  auto next_input = inputs.begin();
  for (const auto& [id, value] : std::views::enumerate(graph.values())) {
    if (!value.producer) {
      value.constant ? builder.AddConstant(*value.constant) : builder.AddInput(*next_input++);
    } else if (const Node& node = graph.nodes()[*value.producer]; node.results.front() == id) {
      builder.AddNode(node.op, node.operands,
                      AttributesFor(node.op, node.attributes, TypesOf(graph, node.operands),
                                    TypesOf(builder.graph(), node.operands)),
                      node.name);
    }
    builder.NameValue(id, value.name);
  }
  return std::move(builder).Build({std::from_range, graph.outputs()});
}
// NOLINTEND(misc-no-recursion)

void FeedState(std::span<const State> state, std::span<const Tensor> outputs,
               std::vector<Tensor>& inputs) {
  for (const auto& [input, output] : state) {
    if (output < outputs.size() && outputs[output].type() == inputs[input].type()) {
      inputs[input] = outputs[output];
    }
  }
}

DimensionNames NameDimensions(std::span<const TensorTypes> steps) {
  DimensionNames dimensions;
  // By the sizes that it has in the steps.
  std::map<Ints, std::string> names;
  for (const auto& [k, input] : std::views::enumerate(steps.front())) {
    for (auto [axis, name] : std::views::enumerate(dimensions.emplace_back(input.rank()))) {
      Ints sizes;
      for (const TensorTypes& step : steps) sizes.push_back(step[k].shape[axis]);
      if (std::ranges::count(sizes, sizes.front()) == std::ssize(sizes)) continue;
      name = names.try_emplace(sizes, StrFormat("n{}", names.size())).first->second;
    }
  }
  return names.empty() ? DimensionNames() : dimensions;
}

void CheckDimensions(const Graph& graph, const DimensionNames& names,
                     std::span<const TensorType> inputs) {
  std::map<std::string, int64_t> sizes;
  for (size_t k = 0; k < std::min(inputs.size(), graph.inputs().size()); ++k) {
    const TensorType& declared = graph.TypeOf(graph.inputs()[k]);
    Shape due = declared.shape;
    for (int64_t axis = 0; !names.empty() && axis < std::min(inputs[k].rank(), declared.rank());
         ++axis) {
      const std::string& name = names[k][axis];
      if (!name.empty()) due[axis] = sizes.try_emplace(name, inputs[k].shape[axis]).first->second;
    }
    if (inputs[k].shape != due) {
      Fail("input {} should be {}, but is {}", k, declared.WithShape(due), inputs[k]);
    }
  }
}

}  // namespace lockstep
