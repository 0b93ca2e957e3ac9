#pragma once

#include <functional>
#include <map>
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

// A runtime may run its decomposition, or go by the name and the attributes.
struct Composite {
  std::string name;
  std::map<std::string, float> attributes;
};

struct Subgraph;

// NOLINTNEXTLINE(misc-no-recursion): kMaxNesting bounds its copies.
struct Operator {
  Code code;
  Options options;
  // The version that its options need. The type of its data may raise it.
  int32_t least_version = 1;
  std::optional<Blocks> blocks;
  std::optional<Composite> composite;
  // Those that it calls, in the order of its options, which are then made with the file.
  std::vector<Subgraph> subgraphs;
  // The positions of the inputs that it overwrites, and that keep their values between runs.
  std::vector<size_t> variables;
};

// NOLINTNEXTLINE(misc-no-recursion): as above.
struct Subgraph {
  FlatModel model;
  // FlatOperator::detail is a position in this.
  std::vector<Operator> operators;

  TensorIndex AddTensor(FlatTensor tensor);
  // Before the operator at that position.
  void Insert(size_t position, Operator op, Tensors inputs, Tensors outputs);
};

// Makes the subgraphs of several occasions alike. See open_sizes.h.
void LeaveSizesOpen(std::span<Subgraph* const> subgraphs, const Variant& variant);

// Whether it or one that it calls has a recurrent layer.
bool HasVariableTensors(const Subgraph& subgraph);
// Each input that is state becomes a resource variable.
void KeepState(const Model& model, Subgraph& main);

// The input of a DENSIFY is stored as a sparse tensor.
WrittenModel Serialize(Subgraph main, const Variant& variant, Spelling spelling);

}  // namespace lockstep::tflite
