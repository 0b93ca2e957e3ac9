// Faults that one run of a loaded model does not show.
#include <cmath>

#include "tests/planted/faults.h"
#include "tests/planted/spoiled_runs.h"

namespace lockstep::planted {
namespace {

void Zero(std::vector<Tensor>& tensors) {
  for (Tensor& tensor : tensors) tensor = Tensor(tensor.type());
}

bool HasExp(const Graph& graph) {
  return std::ranges::contains(graph.nodes(), Op::kExp, &Node::op);
}

void ZerosOnEachSecondRun(const Inference& run) {
  if (run.earlier.size() % 2 == 1) Zero(run.outputs);
}

void KeepsItsFirstResult(const Inference& run) {
  if (!run.earlier.empty()) run.outputs = run.earlier.front();
}

void OverwritesItsInputs(const Inference& run) {
  for (const Tensor& input : run.inputs) {
    std::ranges::fill_n(const_cast<std::byte*>(input.bytes().data()), std::ssize(input.bytes()),
                        std::byte{1});
  }
}

// One ULP, which is within the bounds of exp.
void ExpVariesInItsLastBit(const Inference& run) {
  for (size_t k = 0; !run.earlier.empty() && k < run.outputs.size(); ++k) {
    const std::optional<NodeId> producer = run.graph.values()[run.graph.outputs()[k]].producer;
    if (!producer || run.graph.nodes()[*producer].op != Op::kExp) continue;
    if (run.outputs[k].dtype() != DType::kF32) continue;
    for (float& x : run.outputs[k].As<float>()) {
      if (std::isnormal(x) && x > 0x1p-100F) x = std::nextafter(x, 0.0F);
    }
  }
}

void ExpFailsOnThreads(const Inference& run) {
  if (run.options.threads > 1 && HasExp(run.graph)) Zero(run.outputs);
}

void ExpFailsInAnArena(const Inference& run) {
  if (!run.options.guard_memory && HasExp(run.graph)) Zero(run.outputs);
}

}  // namespace

void AddLoadedModelFaults(TargetRegistry& registry) {
  const auto faults = std::to_array<std::pair<const char*, Spoil>>(
      {{"zeros-on-each-second-run", ZerosOnEachSecondRun},
       {"keeps-its-first-result", KeepsItsFirstResult},
       {"overwrites-its-inputs", OverwritesItsInputs},
       {"exp-varies-in-its-last-bit", ExpVariesInItsLastBit},
       {"exp-fails-on-threads", ExpFailsOnThreads},
       {"exp-fails-in-an-arena", ExpFailsInAnArena}});
  for (const auto& [name, spoil] : faults) registry.Add(WithSpoiledRuns(name, spoil));
}

}  // namespace lockstep::planted
