// Faults that one run of a loaded model does not show.
#include <cmath>

#include "harness/targets/simd_target.h"
#include "runtime_under_test/plan/runtime.h"
#include "tests/planted/faults.h"

namespace lockstep::planted {
namespace {

// What a fault may look at and change, after the right outputs have been computed.
struct Inference {
  const Graph& graph;
  const PrepareOptions& options;
  // Of this loaded model, from 0.
  int number;
  std::span<const Tensor> inputs;
  const std::vector<Tensor>& first_outputs;
  std::vector<Tensor>& outputs;
};
using Spoil = void (*)(const Inference& run);

class SpoiledRun : public Executable {
 public:
  SpoiledRun(std::unique_ptr<Executable> right, const Graph& graph, PrepareOptions options,
             Spoil spoil)
      : right_(std::move(right)), graph_(graph), options_(std::move(options)), spoil_(spoil) {}

  std::vector<Tensor> Run(std::span<const Tensor> inputs) override {
    std::vector<Tensor> outputs = right_->Run(inputs);
    if (runs_ == 0) first_outputs_ = outputs;
    spoil_({graph_, options_, runs_++, inputs, first_outputs_, outputs});
    return outputs;
  }

 private:
  std::unique_ptr<Executable> right_;
  const Graph& graph_;
  PrepareOptions options_;
  Spoil spoil_;
  int runs_ = 0;
  std::vector<Tensor> first_outputs_;
};

class SpoiledTarget : public SimdTarget {
 public:
  explicit SpoiledTarget(Spoil spoil)
      : SimdTarget(runtime::InstructionSets().front()), spoil_(spoil) {}

  std::unique_ptr<Executable> Prepare(const Graph& graph, const PrepareOptions& options) override {
    return std::make_unique<SpoiledRun>(SimdTarget::Prepare(graph, options), graph, options,
                                        spoil_);
  }

 private:
  Spoil spoil_;
};

void Zero(std::vector<Tensor>& tensors) {
  for (Tensor& tensor : tensors) tensor = Tensor(tensor.type());
}

bool HasExp(const Graph& graph) {
  return std::ranges::contains(graph.nodes(), Op::kExp, &Node::op);
}

void ZerosOnEachSecondRun(const Inference& run) {
  if (run.number % 2 == 1) Zero(run.outputs);
}

void KeepsItsFirstResult(const Inference& run) { run.outputs = run.first_outputs; }

void OverwritesItsInputs(const Inference& run) {
  for (const Tensor& input : run.inputs) {
    std::ranges::fill_n(const_cast<std::byte*>(input.bytes().data()), std::ssize(input.bytes()),
                        std::byte{1});
  }
}

// One ULP, which is within the bounds of exp.
void ExpVariesInItsLastBit(const Inference& run) {
  for (size_t k = 0; run.number > 0 && k < run.outputs.size(); ++k) {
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
  for (const auto& [name, spoil] : faults) {
    registry.Add({name, "The runtime with a fault of its loaded models",
                  [spoil] { return std::make_unique<SpoiledTarget>(spoil); }});
  }
}

}  // namespace lockstep::planted
