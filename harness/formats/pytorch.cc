#include "harness/formats/format.h"
#include "reference/converters/pytorch/exported_program.h"
#include "reference/converters/pytorch/writer.h"
#include "runtime_under_test/converters/pytorch/libtorch.h"
#include "runtime_under_test/converters/pytorch/reader.h"

namespace lockstep {
namespace {

using runtime::pytorch::LoadLibTorch;

WrittenModel WriteTorchScript(const Model& model, const WriteOptions& options) {
  return WriteModel(model, options, [](std::span<const Occasion> occasions) {
    const auto [code, attributes, constants, traced_inputs, operators] =
        torchscript::WriteScript(occasions);
    return std::vector<WrittenModel>{
        {LoadLibTorch().Archive({code, attributes, constants, traced_inputs}), operators,
         occasions.front().options.spelling}};
  });
}

// Tracing runs the operators, and LibTorch refuses a few that a graph may hold.
aten::Trace TraceOnLibTorch(const torchscript::Script& script, std::span<const TensorType> inputs) {
  const runtime::pytorch::LibTorch& libtorch = LoadLibTorch();
  try {
    return libtorch.Trace({script.code, script.attributes, script.constants}, inputs);
  } catch (const Error& error) {
    throw ExportError(error.what());
  }
}

WrittenModel WriteExportedProgram(const Model& model, const WriteOptions& options) {
  return WriteModel(model, options, [](std::span<const Occasion> occasions) {
    const auto [records, operators] = pt2::WriteProgram(occasions, TraceOnLibTorch);
    return std::vector<WrittenModel>{
        {LoadLibTorch().Zip(records), operators, occasions.front().options.spelling}};
  });
}

}  // namespace

std::vector<Format> PyTorchFormats() {
  return {
      {.name = "torchscript",
       .extensions = {".pt", ".pth"},
       .read = runtime::ReadTorchScript,
       .write = WriteTorchScript,
       .dialect = [](const WriteOptions& /*options*/) { return torchscript::TorchScriptDialect(); },
       .load_libraries = LoadLibTorch,
       .is_program = true,
       .run_original =
           [](ByteView file, std::span<const Tensor> inputs) {
             return LoadLibTorch().Run(file, inputs);
           }},
      {.name = "pt2",
       .extensions = {".pt2"},
       .read = runtime::ReadExportedProgram,
       .write = WriteExportedProgram,
       .dialect = [](const WriteOptions& /*options*/) { return pt2::ExportDialect(); },
       .load_libraries = LoadLibTorch,
       .is_program = true}};
}

}  // namespace lockstep
