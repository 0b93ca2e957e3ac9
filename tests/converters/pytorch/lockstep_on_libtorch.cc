// Lockstep with two more targets: PyTorch itself, running what the TorchScript writer or the .pt2
// writer wrote. As variants of `pytorch`, they have the witness's contract and known findings.
#include "harness/api/main.h"
#include "harness/targets/described_target.h"
#include "harness/targets/foreign_targets.h"
#include "harness/targets/installation.h"
#include "harness/targets/pytorch_module.h"
#include "harness/targets/round_trip_target.h"

namespace lockstep {
namespace {

class ScriptRun : public Executable {
 public:
  explicit ScriptRun(WrittenModel written) : written_(std::move(written)) {}

  std::vector<Tensor> Run(std::span<const Tensor> inputs) override {
    return FindFormat("torchscript").run_original(written_.bytes, inputs);
  }

 private:
  WrittenModel written_;
};

class ScriptTarget : public Target {
 public:
  TargetInfo Describe() const override {
    TargetInfo info = DescribeThrough(FindFormat("torchscript"));
    info.contract = LoadPyTorchTarget()->Describe().contract;
    info.passes.clear();
    return info;
  }

  std::unique_ptr<Executable> Prepare(const Graph& graph, const PrepareOptions& options) override {
    try {
      return std::make_unique<ScriptRun>(
          FindFormat("torchscript").write(options.ModelOr(graph), options.spelling));
    } catch (const ExportError& error) {
      throw Unsupported(error.what());
    }
  }
};

// It is not probed, so that each file which PyTorch refuses is a finding.
std::unique_ptr<Target> CreateExportedTarget() {
  const Command adapter = {
      {EnvironmentsFolder("") / "torch-compile/bin/python", "-B", "-m", "eager_adapter"},
      ShippedFolder()};
  return Described(CreateAdapterTarget(adapter, FindFormat("pt2")),
                   {.family = "pytorch",
                    .variant = "exported",
                    .relaxations = LoadPyTorchTarget()->Describe().contract.relaxations,
                    .probed = false});
}

}  // namespace
}  // namespace lockstep

int main(int argc, char** argv) {
  lockstep::TargetRegistry registry = lockstep::BuiltinTargets();
  registry.Add({"pytorch:script", "LibTorch on written TorchScript",
                [] { return std::make_unique<lockstep::ScriptTarget>(); }});
  registry.Add(
      {"pytorch:exported", "PyTorch on written .pt2 files", lockstep::CreateExportedTarget});
  return lockstep::Main(argc, argv, registry);
}
