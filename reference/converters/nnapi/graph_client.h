#pragma once

#include <span>
#include <string>
#include <vector>

#include "reference/converters/nnapi/writer.h"

namespace lockstep::nnapi::client {

// Runs a graph on any library with the ABI of NNAPI. It throws ExportError for what NNAPI cannot
// express, and another Error if the library refuses a call.
class GraphClient {
 public:
  // The library must outlive it.
  GraphClient(const Library& library, const Device& device, const Model& model, Spelling spelling);

  // The outputs have the shapes that the library reports, but [1] stands for rank 0 where the graph
  // has that. Indices are widened to i64.
  std::vector<Tensor> Run(std::span<const Tensor> inputs) const;

  // NNAPI's name for each operation in the model.
  std::vector<std::string> Operations() const;

 private:
  struct Instance {
    TensorTypes inputs;
    TensorTypes outputs;
    WrittenGraph written;
  };
  static std::vector<Instance> WriteInstances(const Model& model, Spelling spelling);

  // They have one NNAPI model, and may feed it other parameters.
  std::vector<Instance> instances_;
  Session session_;
};

}  // namespace lockstep::nnapi::client
