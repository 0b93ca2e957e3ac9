#include <algorithm>

#include "harness/formats/without_libtorch/pickle.h"
#include "harness/formats/without_libtorch/strided.h"

namespace lockstep::runtime::pytorch {
namespace {

// Writes the record NAME.pkl, and the storages NAME/0 and so on.
class Pickler {
 public:
  Pickler(std::string name, Records& records)
      : name_(std::move(name)), records_(records), bytes_(records[name_ + ".pkl"]) {
    Put(Opcode::kProto, std::byte{2});
  }

  template <class... Items>
  void Put(const Items&... items) {
    (PutOne(items), ...);
  }

  void PutGlobal(std::string_view module, std::string_view name) {
    Put(Opcode::kGlobal);
    PutRaw(StrFormat("{}\n{}\n", module, name));
  }

  void PutView(const Tensor& storage, const Shape& shape, const Ints& strides) {
    using enum Opcode;
    const auto* names = std::ranges::find(kPickledDTypes, storage.dtype(), &PickledDType::dtype);
    if (names == kPickledDTypes.end()) Fail("PyTorch has no {} tensors", storage.dtype());
    const std::string key = std::to_string(storage_count_++);
    records_[name_ + "/" + key].assign_range(storage.bytes());
    PutGlobal("torch._utils", "_rebuild_tensor_v2");
    Put(kMark, kMark, "storage");
    PutGlobal("torch", names->storage);
    Put(key, "cpu", storage.type().element_count(), kTuple, kBinPersId);
    Put(int64_t{0}, shape, strides, kNewFalse);
    PutGlobal("collections", "OrderedDict");
    Put(kEmptyTuple, kReduce, kTuple, kReduce);
  }

 private:
  void PutRaw(std::string_view text) { bytes_.append_range(std::as_bytes(std::span(text))); }
  void PutNumber(auto number) { bytes_.append_range(std::as_bytes(std::span(&number, 1))); }

  void PutOne(std::byte byte) { bytes_.push_back(byte); }
  void PutOne(Opcode opcode) { PutNumber(opcode); }
  void PutOne(int64_t number) {
    PutOne(Opcode::kLong1);
    PutOne(std::byte{sizeof(number)});
    PutNumber(number);
  }
  void PutOne(std::string_view text) {
    PutOne(Opcode::kBinUnicode);
    PutNumber(static_cast<uint32_t>(text.size()));
    PutRaw(text);
  }
  void PutOne(const Ints& numbers) {
    PutOne(Opcode::kMark);
    for (int64_t number : numbers) PutOne(number);
    PutOne(Opcode::kTuple);
  }

  std::string name_;
  Records& records_;
  Bytes& bytes_;
  int storage_count_ = 0;
};

void PutTensor(const Tensor& tensor, Pickler& pickler) {
  pickler.PutView(tensor, tensor.shape(), RowMajorStrides(tensor.shape()));
}

}  // namespace

Records RecordsOfModule(const ModuleParts& parts) {
  using enum Opcode;
  Records records;
  records["code/__torch__.py"].assign_range(std::as_bytes(std::span(parts.code)));

  Pickler data("data", records);
  data.PutGlobal("__torch__", "Model");
  data.Put(kEmptyTuple, kNewObj, kEmptyDict, kMark, "training", kNewFalse);
  for (const auto& [name, tensor] : parts.attributes) {
    data.Put(name);
    PutTensor(tensor, data);
  }
  data.Put(kSetItems, kBuild, kStop);

  Pickler constants("constants", records);
  constants.Put(kMark);
  for (const Tensor& tensor : parts.constants) PutTensor(tensor, constants);
  constants.Put(kTuple, kStop);

  if (parts.traced_inputs.empty()) return records;
  Pickler inputs("traced_inputs", records);
  inputs.Put(kEmptyDict, kMark, "forward", kEmptyList, kMark);
  for (const TensorType& type : parts.traced_inputs) {
    inputs.PutView(Tensor({type.dtype}), type.shape, Ints(type.shape.size(), 0));
  }
  inputs.Put(kAppends, kSetItems, kStop);
  return records;
}

}  // namespace lockstep::runtime::pytorch
