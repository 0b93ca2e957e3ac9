// A transpose moves no data: it only records the order in which a value's axes are stored. Steps
// that can work in that order are rewritten to do so. The data is really transposed only for a step
// that cannot.
#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

#include "runtime_under_test/kernels/products/product.h"
#include "runtime_under_test/plan/passes.h"

namespace lockstep::runtime {
namespace {

// Stored axis i is the value's axis order[i].
using Order = Ints;

Order Natural(int64_t rank) {
  Order order(rank);
  std::ranges::iota(order, 0);
  return order;
}

Order ChannelsLast(int64_t rank) {
  Order order = Natural(rank);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

int64_t PlaceOf(int64_t axis, const Order& order) {
  return std::ranges::find(order, axis) - order.begin();
}

// The list has an entry for each axis, or several such sets one after another.
Ints Reordered(const Ints& list, const Order& order) {
  Ints stored(list.size());
  for (size_t i = 0; i < list.size(); ++i)
    stored[i] = list[i - i % order.size() + order[i % order.size()]];
  return stored;
}

// A type of a lower rank first gains leading axes, as in broadcasting.
TensorType Reordered(TensorType type, const Order& order) {
  type.shape.insert(type.shape.begin(), order.size() - type.shape.size(), 1);
  type.shape = Reordered(type.shape, order);
  return type;
}

bool HasQuantizedAxis(const Operation& operation) {
  const auto has = [](const TensorType& type) {
    return type.quantization && type.quantization->axis;
  };
  return has(operation.operands[0]) || has(operation.results[0]);
}

// Whether its kernel takes the axes in any order, given attributes to match.
bool TakesAnyOrder(const Operation& operation) {
  using enum Form;
  constexpr std::array kForms = {kAlongAxis, kAccumulation, kExtremum, kConcat,
                                 kSplit,     kSlice,        kPad,      kResize};
  return operation.is_elementwise() || std::ranges::contains(kForms, operation.form());
}

void ReorderAttributes(Operation& operation, const Order& order) {
  for (const auto& [attr, value] : Attributes(operation.attributes)) {
    if (attr == Attr::kAxis) {
      operation.attributes.Set(attr, PlaceOf(std::get<int64_t>(value), order));
    } else if (attr == Attr::kAxes) {
      Ints axes = std::get<Ints>(value);
      for (int64_t& axis : axes) axis = PlaceOf(axis, order);
      std::ranges::sort(axes);
      operation.attributes.Set(attr, std::move(axes));
    } else if (std::holds_alternative<Ints>(value) && operation.op != Op::kSplit) {
      operation.attributes.Set(attr, Reordered(std::get<Ints>(value), order));
    }
  }
}

// The order of what is left once a reduction has dropped those axes.
Order Without(const Order& order, const Ints& axes) {
  Order rest;
  for (int64_t axis : order) {
    if (std::ranges::contains(axes, axis)) continue;
    rest.push_back(axis - std::ranges::count_if(axes, [&](int64_t gone) { return gone < axis; }));
  }
  return rest;
}

class LayoutChooser {
 public:
  explicit LayoutChooser(Program& program) : program_(program) {}

  void Run() {
    for (Step& step : std::exchange(program_.steps, {})) Place(std::move(step));
    for (auto& [slot, type] : program_.outputs) slot = FetchNatural(slot, type);
  }

 private:
  struct Stored {
    SlotId slot;
    Order order;
  };

  Stored Where(SlotId value, const TensorType& type) const {
    const auto moved = moved_.find(value);
    return moved == moved_.end() ? Stored{value, Natural(type.rank())} : moved->second;
  }

  // A slot that holds the value in that order, which may be of a higher rank.
  SlotId Fetch(SlotId value, const TensorType& type, const Order& order) {
    auto [slot, from] = Where(value, type);
    const int64_t added = std::ssize(order) - type.rank();
    for (int64_t& axis : from) axis += added;
    from.insert_range(from.begin(), Natural(added));
    Ints permutation = order;
    for (int64_t& axis : permutation) axis = PlaceOf(axis, from);
    if (std::ranges::is_sorted(permutation) || type.element_count() == 1) return slot;

    const TensorType stored = Reordered(type, from);
    const auto [copy, is_new] = copies_.try_emplace({slot, stored.shape, permutation});
    if (is_new) {
      copy->second = program_.AddSlot(type);
      Operation transpose = {Op::kTranspose,
                             {{Attr::kPermutation, std::move(permutation)}},
                             {stored},
                             {Reordered(type, order)}};
      program_.steps.push_back({std::move(transpose), {slot}, {copy->second}});
    }
    return copy->second;
  }

  SlotId FetchNatural(SlotId value, const TensorType& type) {
    return moved_.contains(value) ? Fetch(value, type, Natural(type.rank())) : value;
  }

  // The order that the step will work in. None for the natural one.
  std::optional<Order> OrderFor(const Step& step) const {
    const Operation& operation = step.operation;
    const int64_t rank = operation.operands[0].rank();
    if (operation.op == Op::kConv && SuitsChannelsLast(operation)) return ChannelsLast(rank);
    const bool is_pool = operation.form() == Form::kPool;
    if (moved_.empty() || !(is_pool || TakesAnyOrder(operation))) return std::nullopt;
    if (HasQuantizedAxis(operation)) return std::nullopt;
    for (size_t i = 0; i < step.operands.size(); ++i) {
      // An operand that is broadcast, or a lesser piece, is the cheaper one to transpose.
      const TensorType& type = operation.operands[i];
      if (operation.is_elementwise() ? type.shape != operation.results[0].shape
                                     : type.element_count() < operation.operands[0].element_count())
        continue;
      Order order = Where(step.operands[i], operation.operands[i]).order;
      if (is_pool ? order == ChannelsLast(rank) : !std::ranges::is_sorted(order)) return order;
    }
    return std::nullopt;
  }

  void Place(Step step) {
    auto& [operation, operands, results] = step;
    if (operation.op == Op::kTranspose && !HasQuantizedAxis(operation)) {
      Stored stored = Where(operands[0], operation.operands[0]);
      for (int64_t& axis : stored.order)
        axis = PlaceOf(axis, operation.attributes.List(Attr::kPermutation));
      // Otherwise a step would transpose its other operands to suit axes of size 1.
      if (KeepsOrder(operation.results[0].shape, stored.order)) std::ranges::sort(stored.order);
      moved_[results[0]] = std::move(stored);
      return;
    }
    const std::optional<Order> order = OrderFor(step);
    for (size_t i = 0; i < operands.size(); ++i) {
      TensorType& type = operation.operands[i];
      if (order && (i == 0 || operation.op != Op::kConv)) {
        operands[i] = Fetch(operands[i], type, *order);
        type = Reordered(type, *order);
      } else {
        operands[i] = FetchNatural(operands[i], type);
      }
    }
    if (order) Reorder(step, *order);
    program_.steps.push_back(std::move(step));
  }

  void Reorder(Step& step, const Order& order) {
    Operation& operation = step.operation;
    const bool drops_axes = operation.results[0].rank() < std::ssize(order);
    const Order left = drops_axes ? Without(order, operation.attributes.List(Attr::kAxes)) : order;
    for (size_t i = 0; i < step.results.size(); ++i) {
      operation.results[i] = Reordered(operation.results[i], left);
      moved_[step.results[i]] = {step.results[i], left};
    }
    operation.channels_last = !TakesAnyOrder(operation);
    if (!operation.channels_last) ReorderAttributes(operation, order);
  }

  Program& program_;
  // The values that are not in their own slots in their natural order.
  std::map<SlotId, Stored> moved_;
  // The transposes so far, by their operand's slot and shape and their permutation. Values that
  // differ in where their axes of size 1 stand share a slot.
  std::map<std::tuple<SlotId, Ints, Ints>, SlotId> copies_;
};

}  // namespace

void ChooseLayout(Program& program, const Backend& /*backend*/) { LayoutChooser(program).Run(); }

}  // namespace lockstep::runtime
