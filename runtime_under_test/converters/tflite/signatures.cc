#include "runtime_under_test/converters/tflite/signatures.h"

#include <algorithm>

namespace lockstep::runtime::tflite {
namespace {

std::vector<const wire::Signature*> SignaturesOf(const File& file) {
  const auto* list = file.model().signatures();
  return list ? std::vector(list->begin(), list->end()) : std::vector<const wire::Signature*>();
}

std::string KeyOf(const wire::Signature* signature) {
  return flatbuffers::GetString(signature->key());
}

bool IsCalled(const File& file, int64_t index) {
  for (const wire::SubGraph* subgraph : *file.model().subgraphs()) {
    for (uint32_t n = 0; n < flatbuffers::VectorLength(subgraph->operators()); ++n) {
      const wire::Operator& op = *subgraph->operators()->Get(n);
      if (std::ranges::contains(SubgraphsOf(op, file.CodeOf(op)), index)) return true;
    }
  }
  return false;
}

}  // namespace

std::vector<std::string> OtherSignatures(const File& file) {
  std::vector<std::string> keys;
  for (const wire::Signature* signature : SignaturesOf(file)) {
    if (signature->subgraph() != 0) keys.push_back(KeyOf(signature));
  }
  return keys;
}

// It changes a few numbers in place, so that the rest stays as the user's tools wrote it.
std::vector<std::byte> WithSignatureFirst(std::span<const std::byte> bytes, const Variant& variant,
                                          const std::string& key) {
  const File file(bytes, variant);
  const std::vector signatures = SignaturesOf(file);
  const auto found = std::ranges::find(signatures, key, KeyOf);
  if (found == signatures.end()) {
    Fail("it has no signature {:?}, but {}", key,
         std::vector(std::from_range, signatures | std::views::transform(KeyOf)));
  }
  std::vector changed(std::from_range, bytes);
  const uint32_t index = (*found)->subgraph();
  if (index == 0) return changed;
  const wire::SubGraph& chosen = file.Subgraph(index);
  if (IsCalled(file, 0) || IsCalled(file, index)) {
    Fail("unsupported: a signature whose subgraph an operator calls");
  }

  const auto store = [&](const void* field, ptrdiff_t number) {
    flatbuffers::WriteScalar(changed.data() + (static_cast<const std::byte*>(field) - bytes.data()),
                             static_cast<uint32_t>(number));
  };
  const auto point = [&](const auto& list, uint32_t k, const void* table) {
    const uint8_t* entry = list.Data() + k * sizeof(flatbuffers::uoffset_t);
    store(entry, static_cast<const uint8_t*>(table) - entry);
  };
  point(*file.model().subgraphs(), 0, &chosen);
  point(*file.model().subgraphs(), index, &file.Subgraph(0));
  point(*file.model().signatures(), 0, *found);
  // A list starts with its length.
  store(file.model().signatures(), 1);
  store(reinterpret_cast<const flatbuffers::Table*>(*found)->GetAddressOf(
            wire::Signature::VT_SUBGRAPH),
        0);
  return changed;
}

}  // namespace lockstep::runtime::tflite
