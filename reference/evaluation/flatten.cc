#include "reference/evaluation/flatten.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "reference/evaluation/domain.h"
#include "reference/evaluation/evaluate.h"
#include "reference/evaluation/fusion.h"
#include "reference/evaluation/picks.h"
#include "specs/ir/model.h"
#include "specs/ir/regions.h"
#include "specs/types/limits.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

using Ids = std::vector<ValueId>;

void RequireCertain(const Bounds& bounds) {
  const bool is_certain = bounds.Visit([](const auto& intervals) {
    return std::ranges::all_of(intervals, [](const auto& x) { return x.IsCertain(); });
  });
  if (!is_certain) throw Undecided("a rounding error may change a branch or a size");
}

template <class T>
T Decided(std::optional<T> choice) {
  if (!choice) throw Undecided("its definition leaves open what a node selects");
  return *std::move(choice);
}

// NOLINTBEGIN(misc-no-recursion): kMaxNesting bounds it.
class Flattener {
 public:
  explicit Flattener(const Contract& contract) : whole_(contract), contract_(contract) {}

  ValueId AddInput(const Bounds& bounds) {
    bounds_.push_back(bounds);
    return builder_.AddInput(bounds.type());
  }

  Ids AddInputs(std::span<const Tensor> inputs) {
    Ids ids;
    for (const Tensor& input : inputs) ids.push_back(AddInput(AsHeld(Bounds(input), whole_)));
    return ids;
  }

  Ids Inline(const Graph& graph, std::span<const ValueId> inputs) {
    Ids ids;
    const auto renumbered = [&](std::span<const ValueId> old) {
      return Ids(std::from_range, old | std::views::transform([&](ValueId id) { return ids[id]; }));
    };
    for (auto next_input = inputs.begin(); ids.size() < graph.values().size();) {
      const Value& value = graph.values()[ids.size()];
      if (!value.producer) {
        ids.push_back(value.constant ? Constant(*value.constant) : *next_input++);
        continue;
      }
      const Node& node = graph.nodes()[*value.producer];
      if (depth_ == 0) origin_ = *value.producer;
      const Ids operands = renumbered(node.operands);
      ids.append_range(
          IsDynamic(node.op)
              ? AddDynamic(node.op, operands, node.attributes)
              : AddStatic(node.op, operands,
                          AttributesFor(node.op, node.attributes, TypesOf(graph, node.operands),
                                        TypesOf(builder_.graph(), operands))));
    }
    return renumbered(graph.outputs());
  }

  Ids AddDynamic(Op op, const Ids& operands, const Attributes& attributes) {
    using Rule = Ids (Flattener::*)(Ids, const Attributes&);
    // In the order of Op.
    static constexpr auto kRules = std::to_array<Rule>(
        {&Flattener::NonZero, &Flattener::Compress, &Flattener::Unique, &Flattener::Suppress,
         &Flattener::If, &Flattener::Loop, &Flattener::Scan});
    CheckNesting(++depth_);
    Contract outer = std::exchange(contract_, contract_.Within(op, TypeOf(operands[0]).dtype));
    const Rule rule = kRules[std::to_underlying(op) - std::to_underlying(Op::kNonZero)];
    Ids results = (this->*rule)(operands, attributes);
    // What passes through untouched may be copied, as the contract allows a reshape to.
    for (ValueId& result : results) result = Copy(result);
    contract_ = std::move(outer);
    --depth_;
    return results;
  }

  FlatGraph Finish(Ids outputs) && {
    Graph graph = std::move(builder_).Build(std::move(outputs));
    std::vector<Bounds> bounds = AllowForFusion(graph, bounds_, whole_);
    for (ValueId id : deciding_) RequireCertain(bounds[id]);
    if (!InDomain(graph, bounds)) throw Undecided("a node leaves its domain");
    return {std::move(graph), std::move(bounds), std::move(origins_)};
  }

 private:
  TensorType TypeOf(ValueId id) const { return builder_.graph().TypeOf(id); }

  ValueId Constant(const Tensor& tensor) {
    bounds_.push_back(AsHeld(Bounds(tensor), whole_));
    return builder_.AddConstant(tensor);
  }

  ValueId Integers(const Ints& values, Shape shape, DType dtype = DType::kI64) {
    return Constant(
        MakeTensor({dtype, std::move(shape)}, std::vector<double>(std::from_range, values)));
  }

  ValueId List(const Ints& values) { return Integers(values, {std::ssize(values)}); }

  Ids AddStatic(Op op, const Ids& operands, Attributes attributes) {
    Ids results = builder_.AddNode(op, operands, std::move(attributes));
    origins_.push_back(origin_);
    for (ValueId id : results) elements_ += TypeOf(id).element_count();
    CheckByteCount(elements_ * sizeof(Interval<double>), "the bounds of all trips");
    std::vector<const Bounds*> bounds;
    bounds.reserve(operands.size());
    for (ValueId id : operands) bounds.push_back(&bounds_[id]);
    bounds_.append_range(
        EvaluateOp(op, bounds, builder_.graph().nodes().back().attributes, contract_));
    return results;
  }

  ValueId Add(Op op, const Ids& operands, Attributes attributes) {
    return AddStatic(op, operands, std::move(attributes)).front();
  }

  ValueId Reshape(ValueId x, const Shape& shape) {
    return Add(Op::kReshape, {x}, {{Attr::kShape, shape}});
  }
  ValueId Copy(ValueId x) { return Reshape(x, TypeOf(x).shape); }

  // By value, since adding a node moves the bounds.
  Bounds Deciding(ValueId id) {
    deciding_.push_back(id);
    RequireCertain(bounds_[id]);
    return bounds_[id];
  }
  Scalar NumberIn(ValueId id) { return Deciding(id).At(0).lo; }

  Ids NonZero(Ids operands, const Attributes& /*attributes*/) {
    const TensorType x = TypeOf(operands[0]);
    const ValueId flags = Add(Op::kNotEqual, {operands[0], Integers({0}, {}, x.dtype)}, {});
    const Ints places = reference::PlacesOfTrue(Deciding(flags));
    Ints rows;
    for (int64_t place : places) {
      for (int64_t axis = 0; axis < x.rank(); ++axis) {
        rows.push_back(place / ElementCount(std::span(x.shape).subspan(axis + 1)) % x.shape[axis]);
      }
    }
    return {Integers(rows, {std::ssize(places), x.rank()})};
  }

  Ids Compress(Ids operands, const Attributes& attributes) {
    operands[1] = List(reference::PlacesOfTrue(Deciding(operands[1])));
    return {Add(Op::kGather, operands, {{Attr::kAxis, attributes.Int(Attr::kAxis)}})};
  }

  Ids Unique(Ids operands, const Attributes& attributes) {
    const ValueId x = Copy(operands[0]);
    Ints firsts;
    Ints counts;
    Ints inverse(TypeOf(x).element_count());
    for (const Ints& group :
         Decided(reference::GroupsOfEqual(Deciding(x), attributes.Flag(Attr::kSorted)))) {
      for (int64_t place : group) inverse[place] = std::ssize(firsts);
      firsts.push_back(group.front());
      counts.push_back(std::ssize(group));
    }
    Ids results = {Add(Op::kGather, {x, List(firsts)}, {{Attr::kAxis, int64_t{0}}}), List(inverse)};
    if (attributes.Flag(Attr::kCounts)) results.push_back(List(counts));
    return results;
  }

  Ids Suppress(Ids operands, const Attributes& attributes) {
    const Bounds scores = Deciding(Copy(operands[0]));
    const Ints rows =
        Decided(reference::KeptBoxes(scores, Deciding(Copy(operands[1])), attributes));
    return {Integers(rows, {std::ssize(rows) / 3, 3})};
  }

  Ids If(Ids operands, const Attributes& attributes) {
    const bool holds = NumberIn(operands.back()) != 0;
    return Inline(attributes.GraphOf(holds ? Attr::kThen : Attr::kElse), operands);
  }

  // The results of a loop or a scan so far.
  struct Trips {
    const Attributes& attributes;
    // The carried values, and then the captured ones.
    Ids operands;
    std::vector<Ids> collected = std::vector<Ids>(CountStacked(attributes));
    size_t carried = attributes.Int(Attr::kCarried);
  };

  // Returns the body's last output.
  ValueId RunTrip(Trips& trips, Ids first_inputs) {
    if (++iterations_ > kMaxIterations) {
      Fail("the model's loops are past the limit of {} iterations", kMaxIterations);
    }
    first_inputs.append_range(trips.operands);
    const Ids outputs = Inline(trips.attributes.GraphOf(Attr::kBody), first_inputs);
    std::copy_n(outputs.begin(), trips.carried, trips.operands.begin());
    for (auto [list, id] :
         std::views::zip(trips.collected, outputs | std::views::drop(trips.carried))) {
      Shape shape = TypeOf(id).shape;
      shape.insert(shape.begin(), 1);
      list.push_back(Reshape(id, shape));
    }
    return outputs.back();
  }

  Ids Loop(Ids operands, const Attributes& attributes) {
    const TensorTypes parameters =
        ParameterTypes(Op::kLoop, TypesOf(builder_.graph(), operands), attributes);
    const Scalar limit = NumberIn(operands.end()[-2]);
    Trips trips = {attributes, {operands.begin(), operands.end() - 2}};
    ValueId goes_on = operands.back();
    for (int64_t trip = 0; trip < limit && NumberIn(goes_on) != 0; ++trip) {
      goes_on = RunTrip(trips, {Integers({trip}, {}, parameters[0].dtype)});
    }
    return ResultsOfTrips(trips, parameters);
  }

  Ids Scan(Ids operands, const Attributes& attributes) {
    const TensorTypes parameters =
        ParameterTypes(Op::kScan, TypesOf(builder_.graph(), operands), attributes);
    const int64_t scanned = attributes.Int(Attr::kScanned);
    const int64_t axis = attributes.Int(Attr::kAxis);
    const int64_t length = TypeOf(operands[0]).shape[axis];
    Trips trips = {attributes, {operands.begin() + scanned, operands.end()}};
    for (int64_t trip = 0; trip < length; ++trip) {
      const ValueId place =
          Integers({attributes.Flag(Attr::kReverse) ? length - 1 - trip : trip}, {});
      Ids slices;
      for (ValueId sequence : operands | std::views::take(scanned)) {
        slices.push_back(Add(Op::kGather, {sequence, place}, {{Attr::kAxis, axis}}));
      }
      RunTrip(trips, slices);
    }
    return ResultsOfTrips(trips, parameters);
  }

  // After no trips, a stacked result has the sizes that the first would have given.
  Ids ResultsOfTrips(const Trips& trips, const TensorTypes& parameters) {
    Ids results(std::from_range, trips.operands | std::views::take(trips.carried));
    for (const Ids& list : trips.collected) {
      if (!list.empty()) {
        results.push_back(Add(Op::kConcat, list, {{Attr::kAxis, int64_t{0}}}));
        continue;
      }
      const Graph body = Resized(trips.attributes.GraphOf(Attr::kBody), parameters);
      TensorType type = body.TypeOf(body.outputs()[results.size()]);
      type.shape.insert(type.shape.begin(), 0);
      results.push_back(Constant(Tensor(type)));
    }
    return results;
  }

  const Contract& whole_;
  // For the nodes that are being added.
  Contract contract_;
  GraphBuilder builder_;
  std::vector<Bounds> bounds_;
  // The values that a branch, a trip or a selection depended on.
  Ids deciding_;
  std::vector<NodeId> origins_;
  NodeId origin_ = 0;
  int depth_ = 0;
  int64_t iterations_ = 0;
  int64_t elements_ = 0;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

std::vector<Bounds> FlatGraph::OutputBounds() const {
  return {std::from_range,
          graph.outputs() | std::views::transform([&](ValueId id) { return bounds[id]; })};
}

FlatGraph Flatten(const Graph& graph, std::span<const Tensor> inputs, const Contract& contract) {
  Flattener flattener(contract);
  Ids outputs = flattener.Inline(graph, flattener.AddInputs(inputs));
  return std::move(flattener).Finish(std::move(outputs));
}

// NOLINTNEXTLINE(misc-no-recursion): it evaluates only static nodes.
FlatGraph FlattenNode(Op op, std::span<const Bounds* const> operands, const Attributes& attributes,
                      const Contract& contract) {
  Flattener flattener(contract);
  Ids inputs;
  for (const Bounds* operand : operands) inputs.push_back(flattener.AddInput(*operand));
  Ids results = flattener.AddDynamic(op, inputs, attributes);
  return std::move(flattener).Finish(std::move(results));
}

// NOLINTNEXTLINE(misc-no-recursion): as above.
std::optional<std::vector<Bounds>> BoundsIfDecided(Op op, std::span<const Bounds* const> operands,
                                                   const Attributes& attributes,
                                                   const Contract& contract) try {
  const FlatGraph flat = FlattenNode(op, operands, attributes, contract);
  if (TypesOf(flat.graph, flat.graph.outputs()) != attributes.Results()) return std::nullopt;
  return flat.OutputBounds();
} catch (const Undecided&) {
  return std::nullopt;
}

FlatGraph FlattenSteps(const Case& test_case, size_t last, const Contract& contract) {
  const std::vector<State>& state = test_case.sequence.state;
  Flattener flattener(contract);
  Ids outputs;
  const Steps steps = StepsOf(test_case);
  for (size_t n = state.empty() ? last : 0; n <= last; ++n) {
    Ids inputs = flattener.AddInputs(steps[n]);
    for (const auto& [input, output] : state) {
      if (n > 0) inputs[input] = outputs[output];
    }
    outputs = flattener.Inline(test_case.graph, inputs);
  }
  return std::move(flattener).Finish(std::move(outputs));
}

}  // namespace lockstep
