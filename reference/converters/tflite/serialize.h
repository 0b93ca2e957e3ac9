#pragma once

#include <functional>
#include <span>
#include <utility>

#include "reference/converters/common/flat_model.h"
#include "reference/converters/tflite/kernels.h"

namespace lockstep::tflite {

// An operator's table of options, which can only be built along with the file.
struct Options {
  wire::Options tag = wire::Options::NONE;
  std::function<flatbuffers::Offset<void>(flatbuffers::FlatBufferBuilder&)> build;
};

// `create` is the schema's function for the table, and takes every one of these fields.
template <class Table, class... Fields>
Options OptionsOf(flatbuffers::Offset<Table> (*create)(flatbuffers::FlatBufferBuilder&, Fields...),
                  auto... fields) {
  return {wire::OptionsTraits<Table>::enum_value, [=](flatbuffers::FlatBufferBuilder& builder) {
            return create(builder, static_cast<Fields>(fields)...).Union();
          }};
}

// The same for a table whose only field is a list.
template <class Table>
Options ListOption(flatbuffers::Offset<Table> (*create)(flatbuffers::FlatBufferBuilder&,
                                                        const std::vector<int32_t>*),
                   const Ints& list) {
  return {wire::OptionsTraits<Table>::enum_value, [=](flatbuffers::FlatBufferBuilder& builder) {
            const std::vector<int32_t> narrow(list.begin(), list.end());
            return create(builder, &narrow).Union();
          }};
}

struct Operator {
  Code code;
  Options options;
  // The version that its options need. The type of its data may raise it.
  int32_t least_version = 1;
};

// FlatOperator::detail is a position in `operators`.
WrittenModel Serialize(FlatModel model, std::span<const Operator> operators, const Variant& variant,
                       Spelling spelling);

}  // namespace lockstep::tflite
