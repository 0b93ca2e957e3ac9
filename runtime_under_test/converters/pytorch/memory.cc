#include "runtime_under_test/converters/pytorch/memory.h"

#include <algorithm>
#include <ranges>

namespace lockstep::runtime::pytorch {
namespace {

using Owner = Storage::Allocation::Owner;

std::shared_ptr<Variable> Allocate(ValueId value, bool dense, Storage::Allocation allocation = {}) {
  const auto storage = std::make_shared<Storage>(value);
  storage->allocations.emplace(std::make_shared<Storage::Allocation>(std::move(allocation)), 0);
  return std::make_shared<Variable>(Variable{storage, {}, dense, value, value});
}

ValueId Viewed(const Variable& variable, ValueId whole) {
  for (const auto& view : variable.views) whole = view(whole);
  return whole;
}

// The numbers of torch.contiguous_format and torch.preserve_format.
constexpr int64_t kRowMajor = 0;
constexpr int64_t kSameOrder = 1;

}  // namespace

Datum Memory::Input(ValueId value, std::string name) {
  return Allocate(value, true, {Owner::kCaller, std::move(name)});
}

std::shared_ptr<Variable> Memory::VariableOf(const Datum& tensor) {
  const auto* weight = tensor.If<std::shared_ptr<const Weight>>();
  if (!weight) return Expect<std::shared_ptr<Variable>>(tensor, "a tensor");
  std::shared_ptr<Variable>& variable = weights_[*weight];
  const auto& [contents, name, dense] = **weight;
  if (!variable) variable = Allocate(to_.Constant(contents, name), dense, {Owner::kModel, name});
  return variable;
}

std::vector<std::shared_ptr<Variable>> Memory::VariablesIn(std::span<const Datum> data) {
  std::vector<std::shared_ptr<Variable>> variables;
  for (const Datum& datum : data) {
    for (const Datum& item : datum.If<List>() ? ItemsOf(datum) : std::span(&datum, 1)) {
      if (item.IsTensor()) variables.push_back(VariableOf(item));
    }
  }
  return variables;
}

ValueId Memory::Read(Variable& variable) {
  for (const auto& [allocation, writes] : variable.storage->allocations) {
    if (allocation->writes == writes) continue;
    Fail(
        "unsupported: a tensor is read after a write to another that shares its memory or not, as "
        "strides decide; clone the one that is written to");
  }
  if (variable.base != variable.storage->value) {
    variable.base = variable.storage->value;
    variable.value = Viewed(variable, variable.base);
  }
  return variable.value;
}

// NOLINTNEXTLINE(misc-no-recursion): lists nest, as deep as the program's types.
Datum Memory::Read(const Datum& datum) {
  if (datum.IsTensor()) return Read(*VariableOf(datum));
  if (!datum.Is<List>()) return datum;
  List items = MakeList(ItemsOf(datum));
  for (Datum& item : *items) item = Read(item);
  return items;
}

void Memory::Write(const Variable& variable, ValueId value) {
  Storage& storage = *variable.storage;
  for (auto& [allocation, writes] : storage.allocations) {
    if (allocation->owner == Owner::kModel) {
      Fail("unsupported: a write to the model's own tensor {:?}; a graph keeps no state",
           allocation->name);
    }
    if (allocation->owner == Owner::kCaller && writes == 0) {
      to_.Note(StrFormat("The original may overwrite its input {:?}; the graph does not.",
                         allocation->name));
    }
    writes = ++allocation->writes;
  }
  const TensorType type = to_.TypeOf(variable.value);
  if (to_.ShapeOf(value) != type.shape) Fail("cannot write {} into {}", to_.TypeOf(value), type);
  value = Converted(to_, value, type.dtype);
  if (!variable.views.empty()) {
    const ValueId places = Viewed(variable, Places(to_, to_.ShapeOf(storage.value)));
    value = Overwritten(to_, storage.value, places, value);
  }
  storage.value = value;
}

Datum Memory::Hold(const Operator& op, const Call& call, const Call& read, const Datum& result,
                   std::optional<size_t> position) {
  const auto* value = result.If<ValueId>();
  if (!value) return result;
  const std::vector<std::shared_ptr<Variable>> operands = VariablesIn(call.arguments);
  const int64_t order = read.IntOr("memory_format", kSameOrder);
  const bool dense = std::ranges::all_of(operands, &Variable::dense);
  Sharing sharing = op.sharing;
  if (sharing == Sharing::kSelfOrCopy) {
    const bool converts = *value != read.x() || read.Flag("copy");
    if (!converts && (order == kSameOrder || (order == kRowMajor && dense))) return call[0];
    sharing = converts ? Sharing::kNone : Sharing::kUnknown;
  } else if (sharing == Sharing::kViewIfDense) {
    sharing = dense ? Sharing::kOrderedView : Sharing::kUnknown;
  }

  if (sharing == Sharing::kView || sharing == Sharing::kOrderedView) {
    auto view = std::make_shared<Variable>(*VariableOf(call[0]));
    view->value = *value;
    view->dense = dense && sharing == Sharing::kOrderedView;
    view->views.emplace_back([&op, again = read, position](ValueId whole) mutable {
      again.arguments.front() = whole;
      const Datum part = op(again);
      return std::get<ValueId>(position ? ItemsOf(part)[*position] : part);
    });
    return view;
  }
  const bool keeps_order = order == kSameOrder && dense && sharing == Sharing::kNone;
  std::shared_ptr<Variable> fresh = Allocate(*value, order == kRowMajor || keeps_order);
  if (sharing == Sharing::kUnknown) {
    for (const auto& operand : operands) {
      fresh->storage->allocations.insert_range(operand->storage->allocations);
    }
  }
  return fresh;
}

Datum Memory::Apply(const Operator& op, const Call& call) {
  if (op.sharing == Sharing::kReferences) return op(call);
  Call read = call;
  for (Datum& argument : read.arguments) argument = Read(argument);
  const Datum result = op(read);

  std::vector<Datum> written;
  for (const auto& [argument, datum] : std::views::zip(call.statement.arguments, call.arguments)) {
    if (argument.is_written) written.push_back(datum);
  }
  if (written.empty()) {
    if (!result.Is<List>()) return Hold(op, call, read, result, std::nullopt);
    List held = MakeList(ItemsOf(result));
    for (auto [i, item] : std::views::enumerate(*held)) item = Hold(op, call, read, item, i);
    return held;
  }
  if (written.size() > 1 || !result.If<ValueId>()) Fail("unsupported: a write to several tensors");
  std::shared_ptr<Variable> target = VariableOf(written.front());
  if (op.sharing == Sharing::kView || op.sharing == Sharing::kOrderedView) {
    // Such as squeeze_, which changes the tensor and not its memory.
    *target = *VariableOf(Hold(op, call, read, result, std::nullopt));
  } else if (std::get<ValueId>(result) != target->value) {
    Write(*target, std::get<ValueId>(result));
  }
  return target;
}

}  // namespace lockstep::runtime::pytorch
