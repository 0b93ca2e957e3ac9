#include "harness/board/serve_runtime.h"

#include <lockstep_adapter.h>

#include <memory>
#include <ranges>

#include "runtime_under_test/plan/session.h"
#include "specs/io/lsir.h"

namespace lockstep {
namespace {

lockstep_adapter::Tensor ToMessage(const Tensor& tensor) {
  return {std::string(ToString(tensor.dtype())),
          tensor.shape(),
          {std::from_range, tensor.As<uint8_t>()}};
}

lockstep_adapter::Loaded LoadLsir(const lockstep_adapter::Request& request,
                                  const std::string& instruction_set,
                                  const runtime::Pipeline& pipeline) {
  const Model model = DecodeModel(std::as_bytes(std::span(request.model)));
  // Lockstep sends the state with the other inputs.
  auto session = std::make_shared<runtime::Session>(
      model.graph(), std::span<const State>(),
      runtime::Options{instruction_set, request.disabled_passes, request.threads}, pipeline);
  return [session, types = TypesOf(model.graph(), model.graph().inputs())](
             const lockstep_adapter::Tensors& sent) {
    if (sent.size() != types.size()) Fail("the model takes {} inputs", types.size());
    // A message has no scales.
    std::vector<Tensor> inputs;
    for (const auto& [input, type] : std::views::zip(sent, types)) {
      inputs.emplace_back(TensorType{ParseDType(input.dtype), input.shape, type.quantization},
                          std::as_bytes(std::span(input.bytes)));
    }
    return lockstep_adapter::Tensors(std::from_range,
                                     session->Run(inputs) | std::views::transform(ToMessage));
  };
}

}  // namespace

int ServeRuntime(std::span<char* const> arguments, const runtime::Pipeline& pipeline) try {
  if (arguments.size() > 2) Fail("usage: {} [INSTRUCTION_SET]", arguments[0]);
  const std::string& name =
      runtime::FindInstructionSet(arguments.size() > 1 ? arguments[1] : "").name;
  return lockstep_adapter::Serve(
      [&](const lockstep_adapter::Request& request) { return LoadLsir(request, name, pipeline); },
      {StrFormat("{} on {}", LOCKSTEP_VERSION, name), runtime::PassNames(), true});
} catch (const Error& error) {
  std::fputs(StrFormat("lockstep_runner: {}\n", error.what()).c_str(), stderr);
  return 2;
}

}  // namespace lockstep
