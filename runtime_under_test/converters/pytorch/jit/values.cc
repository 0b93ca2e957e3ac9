#include <ATen/ops/empty.h>
#include <c10/core/CPUAllocator.h>
#include <malloc.h>

#include <algorithm>

#include "runtime_under_test/converters/pytorch/jit/jit.h"
#include "specs/types/limits.h"

namespace lockstep::runtime::pytorch {
namespace {

std::optional<std::string> Check(const at::Tensor& tensor) {
  if (tensor.layout() != at::kStrided || tensor.is_nested()) return "a sparse or nested tensor";
  if (DTypeNumbered(static_cast<int64_t>(tensor.scalar_type()))) return std::nullopt;
  return StrFormat("a tensor of {}", c10::toString(tensor.scalar_type()));
}

// The unpickler takes the file's word for a storage's size, whatever the record that it read holds.
void CheckStorageSize(const c10::Storage& storage) {
  const c10::DataPtr& data = storage.data_ptr();
  const bool from_malloc = data.get_deleter() == c10::GetDefaultCPUAllocator()->raw_deleter();
  if (from_malloc && storage.nbytes() > malloc_usable_size(data.get())) {
    Fail("the file is truncated or corrupt: a tensor lacks some of its {} bytes", storage.nbytes());
  }
}

// The named members of an object or a dictionary, or the unnamed ones of a list or a tuple.
std::vector<std::pair<std::string, c10::IValue>> MembersOf(const c10::IValue& value, int depth) {
  // A file can make a list that holds itself.
  CheckDataNesting(depth);
  std::vector<std::pair<std::string, c10::IValue>> members;
  if (value.isObject()) {
    const c10::ivalue::Object& object = value.toObjectRef();
    for (size_t i = 0; i < object.slots().size(); ++i) {
      members.emplace_back(object.type()->getAttributeName(i), object.getSlot(i));
    }
  } else if (value.isGenericDict()) {
    for (const auto& entry : value.toGenericDict()) {
      const c10::IValue& key = entry.key();
      members.emplace_back(key.isString() ? key.toStringRef() : c10::str(key), entry.value());
    }
  } else if (value.isList() || value.isTuple()) {
    for (const c10::IValue& item :
         value.isList() ? value.toListRef() : value.toTupleRef().elements().asArrayRef()) {
      members.emplace_back(std::to_string(members.size()), item);
    }
  }
  return members;
}

Datum WeightOf(const at::Tensor& tensor, const std::string& name) {
  if (!tensor.defined()) return {};
  if (const auto reason = Check(tensor)) return Unavailable{*reason};
  const bool dense =
      tensor.is_contiguous() && tensor.suggest_memory_format() == at::MemoryFormat::Contiguous;
  return std::make_shared<const Weight>(FromTorch(tensor), name, dense);
}

// NOLINTBEGIN(misc-no-recursion): kMaxDataNesting bounds it.
Datum NestedDatum(const c10::IValue& value, const std::string& name, int depth) {
  if (value.isNone()) return {};
  if (value.isBool()) return value.toBool();
  if (value.isInt()) return value.toInt();
  if (value.isDouble()) return value.toDouble();
  if (value.isString()) return value.toStringRef();
  if (value.isDevice()) return std::string("cpu");
  if (value.isTensor()) return WeightOf(value.toTensor(), name);
  const bool is_list = value.isList() || value.isTuple();
  if (!is_list && !value.isObject() && !value.isGenericDict()) {
    return Unavailable{StrFormat("a value of the type {}", value.tagKind())};
  }
  const List list = MakeList({});
  const auto record = std::make_shared<Record::element_type>();
  for (const auto& [key, member] : MembersOf(value, depth)) {
    Datum datum =
        NestedDatum(member, name.empty() ? key : StrFormat("{}.{}", name, key), depth + 1);
    if (is_list) {
      list->push_back(std::move(datum));
    } else {
      record->emplace_back(key, std::move(datum));
    }
  }
  return is_list ? Datum(list) : Datum(record);
}

void CollectLeaves(const c10::IValue& value, int depth, std::vector<c10::IValue>& leaves) {
  if (value.isTensor() || value.isScalar()) leaves.push_back(value);
  for (const auto& [key, member] : MembersOf(value, depth))
    CollectLeaves(member, depth + 1, leaves);
}
// NOLINTEND(misc-no-recursion)

}  // namespace

at::ScalarType ScalarTypeOf(DType dtype) { return static_cast<at::ScalarType>(NumberOf(dtype)); }

at::Tensor ToTorch(const Tensor& tensor) {
  at::Tensor result = at::empty(tensor.shape(), ScalarTypeOf(tensor.dtype()));
  std::ranges::copy(tensor.bytes(), static_cast<std::byte*>(result.data_ptr()));
  return result;
}

TensorType TypeOf(const at::Tensor& tensor) {
  if (const auto reason = Check(tensor)) Fail("unsupported: {}", *reason);
  TensorType type = {*DTypeNumbered(static_cast<int64_t>(tensor.scalar_type())),
                     tensor.sizes().vec()};
  ValidateType(type);
  return type;
}

Tensor FromTorch(const at::Tensor& tensor) {
  const TensorType type = TypeOf(tensor);
  CheckByteCount(type.byte_size(), "a tensor");
  CheckStorageSize(tensor.storage());
  // Nor has the unpickler checked the strides; as_strided does.
  const at::Tensor dense =
      tensor.as_strided(tensor.sizes(), tensor.strides()).resolve_conj().resolve_neg().contiguous();
  return {type, {static_cast<const std::byte*>(dense.const_data_ptr()), dense.nbytes()}};
}

Datum DatumOf(const c10::IValue& value, const std::string& name) {
  return NestedDatum(value, name, 0);
}

std::vector<c10::IValue> LeavesOf(const c10::IValue& value) {
  std::vector<c10::IValue> leaves;
  CollectLeaves(value, 0, leaves);
  return leaves;
}

}  // namespace lockstep::runtime::pytorch
