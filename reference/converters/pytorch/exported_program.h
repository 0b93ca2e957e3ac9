// Writes the .pt2 files of torch.export. A graph is first written as TorchScript, and that is
// traced, so both formats share their lowerings. See docs/formats/pytorch.md.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "reference/converters/pytorch/writer.h"
#include "specs/schemas/aten_trace.h"

namespace lockstep::pt2 {

struct ExportedProgram {
  // By their paths below the archive's one top folder.
  std::map<std::string, Bytes> records;
  std::vector<std::string> operators;
};

// Gives the calls that a script makes on inputs of these types.
using TraceScript =
    std::function<aten::Trace(const torchscript::Script&, std::span<const TensorType> inputs)>;

Dialect ExportDialect();

// One that is right on each occasion. Throws ExportError.
ExportedProgram WriteProgram(std::span<const Occasion> occasions, const TraceScript& trace);

}  // namespace lockstep::pt2
