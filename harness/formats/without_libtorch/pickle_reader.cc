#include <algorithm>
#include <bit>
#include <deque>

#include "harness/formats/without_libtorch/pickle.h"
#include "harness/formats/without_libtorch/strided.h"
#include "specs/types/limits.h"

namespace lockstep::runtime::pytorch {
namespace {

// Only as much of a Python object as leads to its tensors. A dictionary's items are its keys and
// values in turn, and a global's text is MODULE.NAME.
struct Object {
  std::optional<int64_t> integer;
  std::string text;
  std::vector<const Object*> items;
  std::optional<Tensor> tensor;
};

[[noreturn]] void RefusePickle() {
  Fail("the file is truncated or corrupt: a pickle is malformed");
}

const Object& ItemOf(const Object& object, size_t position) {
  if (position >= object.items.size()) RefusePickle();
  return *object.items[position];
}

int64_t IntegerOf(const Object& object) {
  if (!object.integer) RefusePickle();
  return *object.integer;
}

Ints IntegersOf(const Object& object) {
  Ints integers;
  for (const Object* item : object.items) integers.push_back(IntegerOf(*item));
  return integers;
}

DType DTypeCalled(const std::string& global) {
  for (const auto& [dtype, storage, name] : kPickledDTypes) {
    if (global == StrFormat("torch.{}", storage) || global == StrFormat("torch.{}", name))
      return dtype;
  }
  Fail("unsupported: a tensor of {:?}", global);
}

class Unpickler {
 public:
  explicit Unpickler(const Records& records) : records_(records), rest_(Record("data.pkl")) {}

  std::vector<Tensor> Tensors() && {
    for (auto opcode = Read<Opcode>(); opcode != Opcode::kStop; opcode = Read<Opcode>()) {
      Execute(opcode);
    }
    Collect(Top(), 0);
    return std::move(tensors_);
  }

 private:
  void Execute(Opcode opcode) {
    using enum Opcode;
    switch (opcode) {
      case kProto:
        Take(1);
        return;
      case kMark:
        marks_.push_back(stack_.size());
        return;
      case kBinInt:
        Push({Read<int32_t>()});
        return;
      case kBinInt1:
        Push({Read<uint8_t>()});
        return;
      case kBinInt2:
        Push({Read<uint16_t>()});
        return;
      // No size is so large, so their values are not needed.
      case kLong1:
        Take(Read<uint8_t>());
        Push({});
        return;
      case kBinFloat:
        Take(sizeof(double));
        Push({});
        return;
      case kNone:
      case kNewTrue:
      case kNewFalse:
      case kEmptyTuple:
      case kEmptyList:
      case kEmptyDict:
        Push({});
        return;
      case kBinUnicode:
        Push({.text = std::string(Take(Read<uint32_t>()))});
        return;
      case kGlobal: {
        const std::string module = ReadLine();
        Push({.text = module + "." + ReadLine()});
        return;
      }
      case kTuple:
        Push({.items = PopToMark()});
        return;
      case kTuple1:
        Push({.items = Pop(1)});
        return;
      case kTuple2:
        Push({.items = Pop(2)});
        return;
      case kTuple3:
        Push({.items = Pop(3)});
        return;
      case kAppend:
        AddItems(Pop(1));
        return;
      case kSetItem:
        AddItems(Pop(2));
        return;
      case kAppends:
      case kSetItems:
        AddItems(PopToMark());
        return;
      case kBinPut:
        memo_[Read<uint8_t>()] = &Top();
        return;
      case kLongBinPut:
        memo_[Read<uint32_t>()] = &Top();
        return;
      case kBinGet:
        Recall(Read<uint8_t>());
        return;
      case kLongBinGet:
        Recall(Read<uint32_t>());
        return;
      // The tuple that names a storage stands for it.
      case kBinPersId:
        return;
      case kReduce: {
        const std::vector<const Object*> call = Pop(2);
        Push(Called(call[0]->text, *call[1]));
        return;
      }
      default:
        Fail("unsupported: the pickle's opcode {:#x}", std::to_underlying(opcode));
    }
  }

  Object Called(const std::string& function, const Object& arguments) {
    if (function == "collections.OrderedDict" && arguments.items.empty()) return {};
    if (function == "torch._utils._rebuild_parameter") return {.items = {&ItemOf(arguments, 0)}};
    // The storage, offset, sizes, strides, requires_grad and hooks, and in version 3 the dtype. A
    // further argument would mark the tensor as conjugated or negated.
    const bool has_dtype = function == "torch._utils._rebuild_tensor_v3";
    if ((!has_dtype && function != "torch._utils._rebuild_tensor_v2") ||
        arguments.items.size() != (has_dtype ? 7 : 6)) {
      Fail("unsupported: a pickled call of {:?}", function);
    }
    const Object& storage = ItemOf(arguments, 0);
    const aten::StridedLayout layout = {
        DTypeCalled((has_dtype ? ItemOf(arguments, 6) : ItemOf(storage, 1)).text),
        IntegersOf(ItemOf(arguments, 2)), IntegersOf(ItemOf(arguments, 3)),
        IntegerOf(ItemOf(arguments, 1))};
    Tensor tensor = Gathered(Record("data/" + ItemOf(storage, 2).text), layout).Shared();
    CheckByteCount(tensor_bytes_ += tensor.type().byte_size(), "its tensors");
    return {.tensor = std::move(tensor)};
  }

  // NOLINTNEXTLINE(misc-no-recursion): kMaxDataNesting bounds it.
  void Collect(const Object& object, int depth) {
    // A list may hold itself, or hold another twice at every depth.
    CheckDataNesting(depth);
    CheckNodeCount(++visits_);
    if (object.tensor) tensors_.push_back(*object.tensor);
    for (const Object* item : object.items) Collect(*item, depth + 1);
  }

  FileBytes Record(const std::string& path) const {
    if (!records_.contains(path)) Fail("the file is truncated or corrupt: it lacks {:?}", path);
    return records_.at(path);
  }

  std::string_view Take(size_t count) {
    if (count > rest_.size()) RefusePickle();
    return {reinterpret_cast<const char*>(std::exchange(rest_, rest_.subspan(count)).data()),
            count};
  }

  template <class Number>
  Number Read() {
    std::array<char, sizeof(Number)> bytes = {};
    Take(bytes.size()).copy(bytes.data(), bytes.size());
    return std::bit_cast<Number>(bytes);
  }

  std::string ReadLine() {
    std::string line(Take(std::ranges::find(rest_, std::byte{'\n'}) - rest_.begin()));
    Take(1);
    return line;
  }

  void Push(Object object) {
    CheckNodeCount(objects_.size() + 1);
    stack_.push_back(&objects_.emplace_back(std::move(object)));
  }

  Object& Top() {
    if (stack_.empty()) RefusePickle();
    return *stack_.back();
  }

  std::vector<const Object*> Pop(size_t count) {
    if (count > stack_.size()) RefusePickle();
    std::vector<const Object*> popped(std::from_range, std::span(stack_).last(count));
    stack_.resize(stack_.size() - count);
    return popped;
  }

  std::vector<const Object*> PopToMark() {
    if (marks_.empty() || marks_.back() > stack_.size()) RefusePickle();
    const size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return Pop(count);
  }

  void AddItems(const std::vector<const Object*>& items) { Top().items.append_range(items); }

  void Recall(uint32_t key) {
    if (!memo_.contains(key)) RefusePickle();
    stack_.push_back(memo_.at(key));
  }

  const Records& records_;
  FileBytes rest_;
  std::deque<Object> objects_;
  std::vector<Object*> stack_;
  std::vector<size_t> marks_;
  std::map<uint32_t, Object*> memo_;
  std::vector<Tensor> tensors_;
  uint64_t tensor_bytes_ = 0;
  uint64_t visits_ = 0;
};

}  // namespace

std::vector<Tensor> PickledTensors(const Records& records) { return Unpickler(records).Tensors(); }

}  // namespace lockstep::runtime::pytorch
