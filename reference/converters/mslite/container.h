// From a flat model to the bytes of a file.
#pragma once

#include <optional>
#include <span>

#include "mslite_generated.h"
#include "reference/converters/common/flat_model.h"
#include "reference/converters/common/legalize.h"

namespace lockstep::mslite {

// An operator, and its attributes in the file that is being built. Null stands for an empty table.
struct Primitive {
  Primitive(msl::Operator plain) : tag(plain) {}
  template <class Table>
  Primitive(msl::Operator with, flatbuffers::Offset<Table> table,
            std::optional<msl::Layout> input_layout = {})
      : tag(with), attributes(table.Union()), layout(input_layout) {}

  msl::Operator tag;
  flatbuffers::Offset<void> attributes;
  // The label that its kernel needs on its inputs of rank 4.
  std::optional<msl::Layout> layout;
};

msl::TypeId TypeIdOf(DType dtype);

// The release that a file names, as major and minor. It decides the axes of quantised weights.
std::pair<int, int> ReleaseFor(Spelling spelling);

// FlatOperator::detail is a position in `primitives`.
WrittenModel Serialize(flatbuffers::FlatBufferBuilder& file, FlatModel model,
                       std::span<const Primitive> primitives, Spelling spelling);

}  // namespace lockstep::mslite
