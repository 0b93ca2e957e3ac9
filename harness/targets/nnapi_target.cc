#include "harness/targets/nnapi_target.h"

#include <utility>

#include "harness/targets/round_trip_target.h"
#include "reference/converters/nnapi/graph_client.h"
#include "specs/ops/operand_types.h"

namespace lockstep {
namespace {

auto UnlessBeyondNnapi(auto work) {
  try {
    return work();
  } catch (const ExportError& error) {
    throw Unsupported(error.what());
  }
}

class NnapiRun : public Executable {
 public:
  NnapiRun(const nnapi::client::Library& library, const nnapi::client::Device& device,
           const Model& model, Spelling spelling)
      : client_(library, device, model, spelling) {}

  std::vector<Tensor> Run(std::span<const Tensor> inputs) override {
    return UnlessBeyondNnapi([&] { return client_.Run(inputs); });
  }

  std::vector<std::string> ForeignOperators() const override { return client_.Operations(); }

 private:
  nnapi::client::GraphClient client_;
};

class NnapiTarget : public Target {
 public:
  NnapiTarget(const std::filesystem::path& library, TargetInfo info,
              const std::optional<std::string>& device)
      : library_(library),
        device_(nnapi::client::ChooseDevice(library_, device)),
        info_(std::move(info)) {
    if (device_.handle) {
      if (info_.version.empty())
        info_.version = StrFormat("{} on {}", device_.version, device_.name);
      info_.notes.push_back(StrFormat("Models run on the device {} alone.", ToString(device_)));
    } else {
      info_.notes.emplace_back(
          "The library has no calls for devices, so it chooses where models run.");
    }
    // The ABI has no way to switch one off.
    info_.passes.clear();
    info_.takes_models = true;
    // The client carries i64 as indices, but never as data.
    info_.support = info_.support & Support::Of(OpSet::All(), kAllDTypes - DTypeSet{DType::kI64});
  }

  TargetInfo Describe() const override { return info_; }

  std::unique_ptr<Executable> Prepare(const Graph& graph, const PrepareOptions& options) override {
    return UnlessBeyondNnapi([&] {
      return std::make_unique<NnapiRun>(library_, device_, options.ModelOr(graph),
                                        options.spelling);
    });
  }

 private:
  nnapi::client::Library library_;
  nnapi::client::Device device_;
  TargetInfo info_;
};

}  // namespace

std::unique_ptr<Target> CreateNnapiTarget(const std::filesystem::path& library, TargetInfo info,
                                          const std::optional<std::string>& device) {
  return std::make_unique<NnapiTarget>(library, std::move(info), device);
}

std::unique_ptr<Target> CreateForeignNnapiTarget(const std::filesystem::path& library,
                                                 const std::optional<std::string>& device) {
  const Format& format = FindFormat("nnapi");
  const Relaxation one_step = {Relaxation::Kind::kSteps, OpSet::All(), kActivations, 1,
                               "Android's conformance tests allow a quantised result one step."};
  return CreateNnapiTarget(library,
                           {.support = DescribeThrough(format).support,
                            .contract = {{one_step}},
                            .format = format.name,
                            .probed = true,
                            .family = "nnapi"},
                           device);
}

}  // namespace lockstep
