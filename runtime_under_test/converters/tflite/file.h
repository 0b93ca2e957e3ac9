// A verified file, and the places where the two formats give the same bytes different meanings.
#pragma once

#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime_under_test/converters/common/importer.h"
#include "tflite_generated.h"

namespace lockstep::runtime::tflite {

namespace wire = tflite_wire;
using Code = wire::BuiltinOperator;

struct Variant {
  std::string_view name;
  const char* identifier;
  uint32_t version;
  // Circle numbers its own operators and types down from -1.
  Code lowest_code;
  wire::TensorType lowest_type;
  wire::TensorType highest_type;
  wire::Details blockwise_tag;
  // Whether it has Tensor.compression_type and SubGraph.channels_first.
  bool has_circle_fields;
};

extern const Variant kTflite;
extern const Variant kCircle;

// An absent list is an empty one. The verifier does not check that 64-bit numbers are aligned.
template <class Number>
std::vector<Number> NumbersIn(const flatbuffers::Vector<Number>* list) {
  if (!list || list->empty()) return {};
  std::vector<Number> numbers(list->size());
  std::memcpy(numbers.data(), list->Data(), numbers.size() * sizeof(Number));
  return numbers;
}

inline Ints IntsIn(const flatbuffers::Vector<int32_t>* list) {
  return {std::from_range, NumbersIn(list)};
}

template <class Table>
const Table& EntryOf(const flatbuffers::Vector<flatbuffers::Offset<Table>>* list, int64_t index,
                     std::string_view kind) {
  if (index < 0 || index >= flatbuffers::VectorLength(list)) {
    Fail("the file is corrupt: it refers to {} {}, but has {}", kind, index,
         flatbuffers::VectorLength(list));
  }
  return *list->Get(static_cast<flatbuffers::uoffset_t>(index));
}

inline std::string NameOf(const wire::Tensor& tensor) {
  return flatbuffers::GetString(tensor.name());
}

// A composite's decomposition, what CALL_ONCE calls, the two branches of an IF, or a WHILE's
// condition and body.
Ints SubgraphsOf(const wire::Operator& op, std::optional<Code> code);

class File {
 public:
  // Throws unless it is a sound file of that variant. The bytes must outlive it.
  File(std::span<const std::byte> bytes, const Variant& variant);

  const wire::Model& model() const { return *model_; }
  const wire::SubGraph& Subgraph(int64_t index) const;

  // None for a number that this variant does not define.
  std::optional<Code> CodeOf(const wire::Operator& op) const;
  // For example "CONV_2D" or "CUSTOM/Erf".
  std::string OperatorName(const wire::Operator& op) const;

  // The features of the subgraph and of its tensors that no graph can express.
  std::set<std::string> UnsupportedStorage(const wire::SubGraph& subgraph) const;
  // These are for a subgraph that has none.
  static DeclaredType TypeOf(const wire::Tensor& tensor);
  std::optional<Tensor> ConstantOf(const wire::Tensor& tensor) const;
  // Null unless the tensor is quantised in blocks.
  static const wire::Blockwise* BlocksOf(const wire::Tensor& tensor);

 private:
  const wire::OperatorCode& CodeEntryOf(const wire::Operator& op) const;
  bool Defines(wire::TensorType type) const;
  std::span<const std::byte> DataOf(const wire::Tensor& tensor) const;

  std::span<const std::byte> bytes_;
  const Variant& variant_;
  const wire::Model* model_;
};

}  // namespace lockstep::runtime::tflite
