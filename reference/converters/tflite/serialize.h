#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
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

// The scales of input 1, which is quantised in blocks along its last axis.
struct Blocks {
  Tensor scales;
  int32_t size;
};

struct Composite;

struct Operator {
  Code code;
  Options options;
  // The version that its options need. The type of its data may raise it.
  int32_t least_version = 1;
  std::optional<Blocks> blocks;
  std::shared_ptr<const Composite> composite;
};

struct Subgraph {
  FlatModel model;
  // FlatOperator::detail is a position in this.
  std::vector<Operator> operators;
};

// A runtime may run the decomposition, or go by the name and the attributes.
struct Composite {
  std::string name;
  std::map<std::string, float> attributes;
  Subgraph decomposition;
};

// The input of a DENSIFY is stored as a sparse tensor.
WrittenModel Serialize(Subgraph main, const Variant& variant, Spelling spelling);

}  // namespace lockstep::tflite
