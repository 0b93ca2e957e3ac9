// Lockstep with one more target: LibTorch itself, running what the TorchScript writer wrote. As a
// variant of `pytorch`, it has the witness's contract and known findings.
#include "harness/api/main.h"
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

}  // namespace
}  // namespace lockstep

int main(int argc, char** argv) {
  lockstep::TargetRegistry registry = lockstep::BuiltinTargets();
  registry.Add({"pytorch:script", "LibTorch on written TorchScript",
                [] { return std::make_unique<lockstep::ScriptTarget>(); }});
  return lockstep::Main(argc, argv, registry);
}
