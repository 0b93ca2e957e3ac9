#pragma once

#include <list>
#include <optional>

#include "reference/converters/nnapi/pool.h"
#include "specs/schemas/nnapi_model.h"

namespace lockstep::nnapi::client {

// It points into `dimensions`.
ANeuralNetworksOperandType AbiType(const OperandSpec& operand, const Dimensions& dimensions);

// A finished model of the library's, with all that it refers to.
class BuiltModel {
 public:
  // The library and `spec` must outlive it. Throws an Error that names the call which failed.
  BuiltModel(const Library& library, const ModelSpec& spec, bool shares_memory);

  ANeuralNetworksModel* get() const { return model_.get(); }

 private:
  void SetConstants(const Library& library, const ModelSpec& spec, bool shares_memory);

  std::list<BuiltModel> referenced_;
  std::optional<Pool> constants_;
  Handle<ANeuralNetworksModel> model_;
};

}  // namespace lockstep::nnapi::client
