// Branches and loops, which become the nodes that run on the given inputs.
#include <ranges>

#include "runtime_under_test/converters/common/arithmetic.h"
#include "runtime_under_test/converters/onnx/call.h"

namespace lockstep::runtime::onnx_reader {
namespace {

Subgraph SubgraphIn(Call& call, std::string_view name) {
  std::optional<Subgraph> subgraph = call.Find<Subgraph>(name);
  if (!subgraph) Fail("the attribute {} is missing", name);
  return *std::move(subgraph);
}

Values If(Call& call) {
  const Subgraph taken = SubgraphIn(call, call.to.Holds(call[0]) ? "then_branch" : "else_branch");
  call.Ignore({"then_branch", "else_branch"});
  return taken.read({});
}

// A body's last outputs are collected from all its trips, and its first feed the next trip.
class Trips {
 public:
  Trips(Importer& to, Subgraph body, Values carried)
      : to_(to), body_(std::move(body)), carried_(std::move(carried)) {
    if (body_.outputs.size() < carried_.size()) {
      Fail("its body has {} outputs, and carries {}", body_.outputs.size(), carried_.size());
    }
    collected_.resize(body_.outputs.size() - carried_.size());
  }

  const Values& carried() const { return carried_; }
  size_t collected_count() const { return collected_.size(); }

  void Run(const Values& inputs) {
    to_.CountIteration();
    const Values outputs = body_.read(inputs);
    carried_.assign_range(outputs | std::views::take(carried_.size()));
    for (auto [list, value] :
         std::views::zip(collected_, outputs | std::views::drop(carried_.size())))
      list.push_back(value);
  }

  // After no trips, it has the sizes that the body declares, or 0 for those that are open.
  ValueId Stacked(size_t k, int64_t axis) const {
    if (!collected_[k].empty()) return Stack(to_, collected_[k], axis);
    const DeclaredType& declared = body_.outputs[carried_.size() + k];
    if (!declared.dtype) Fail("it makes no trip, and its body declares no types");
    Shape shape = declared.shape.value_or(Shape());
    std::ranges::replace(shape, kOpenSize, 0);
    shape.insert(shape.begin() + PositiveAxis(axis, std::ssize(shape) + 1), 0);
    ValidateShape(shape);
    return to_.Constant(Tensor({*declared.dtype, shape}));
  }

 private:
  Importer& to_;
  Subgraph body_;
  Values carried_;
  std::vector<Values> collected_;
};

// With no condition as its input, ONNX's text ignores that of the body. ONNX Runtime obeys it, and
// exporters rely on that.
Values Loop(Call& call) {
  Importer& to = call.to;
  Values carried = {call.Has(1) ? call[1] : IntsConstant(to, {1}, {}, DType::kBool)};
  for (size_t k = 2; k < call.input_count(); ++k) carried.push_back(call[k]);
  Trips trips(to, SubgraphIn(call, "body"), carried);
  const std::optional<int64_t> most =
      call.Optional(0).transform([&](ValueId id) { return to.KnownInt(id); });
  for (int64_t trip = 0; (!most || trip < *most) && to.Holds(trips.carried().front()); ++trip) {
    Values inputs = trips.carried();
    inputs.insert(inputs.begin(), IntsConstant(to, {trip}, {}, DType::kI64));
    trips.Run(inputs);
  }
  Values results(std::from_range, trips.carried() | std::views::drop(1));
  for (size_t k = 0; k < trips.collected_count(); ++k) results.push_back(trips.Stacked(k, 0));
  return results;
}

Ints ListForEach(Call& call, std::string_view name, size_t count) {
  Ints list = call.Find<Ints>(name).value_or(Ints(count));
  if (list.size() != count) Fail("{} is {}, where {} entries are due", name, list, count);
  return list;
}

Values Scan(Call& call) {
  Importer& to = call.to;
  const Values inputs = call.Inputs();
  const int64_t count = call.Int("num_scan_inputs");
  if (count < 1 || count > std::ssize(inputs))
    Fail("it scans {} of {} inputs", count, inputs.size());
  const std::span sequences = std::span(inputs).last(count);
  std::vector<Values> slices;
  for (const auto [x, axis, backwards] :
       std::views::zip(sequences, ListForEach(call, "scan_input_axes", count),
                       ListForEach(call, "scan_input_directions", count))) {
    slices.push_back(Unstack(to, backwards != 0 ? Reverse(to, x, {axis}) : x, axis));
    if (slices.back().size() != slices.front().size()) Fail("its sequences differ in length");
  }
  Trips trips(to, SubgraphIn(call, "body"), {inputs.begin(), inputs.end() - count});
  for (size_t step = 0; step < slices.front().size(); ++step) {
    Values operands = trips.carried();
    for (const Values& sequence : slices) operands.push_back(sequence[step]);
    trips.Run(operands);
  }
  Values results = trips.carried();
  const Ints axes = ListForEach(call, "scan_output_axes", trips.collected_count());
  const Ints prepends = ListForEach(call, "scan_output_directions", axes.size());
  for (size_t k = 0; k < axes.size(); ++k) {
    results.push_back(
        Reverse(to, trips.Stacked(k, axes[k]), prepends[k] != 0 ? Ints{axes[k]} : Ints{}));
  }
  return results;
}

}  // namespace

std::span<const Operator> ControlFlowOperators() {
  static constexpr auto kTable = std::to_array<Operator>({
      {"If", 1, 1, 1, kBools, If},
      {"Loop", 1, 0, kAnyNumber, {DType::kI64}, Loop},
      {"Scan", 9, 1, kAnyNumber, kAllDTypes, Scan},
  });
  return kTable;
}

}  // namespace lockstep::runtime::onnx_reader
