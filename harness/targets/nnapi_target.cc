#include "harness/targets/nnapi_target.h"

#include <utility>

#include "harness/targets/round_trip_target.h"
#include "reference/converters/nnapi/graph_client.h"
#include "specs/operand_types.h"

namespace lockstep {
namespace {

auto UnlessBeyondNnapi(auto work) {
  try {
    return work();
  } catch (const CannotHold& error) {
    throw Unsupported(error.what());
  }
}

class NnapiRun : public Executable {
 public:
  NnapiRun(const nnapi::client::Library& library, const Graph& graph, Spelling spelling)
      : client_(library, graph, spelling) {}

  std::vector<Tensor> Run(std::span<const Tensor> inputs) override {
    return UnlessBeyondNnapi([&] { return client_.Run(inputs); });
  }

  std::vector<std::string> ForeignOperators() const override { return client_.Operations(); }

 private:
  nnapi::client::GraphClient client_;
};

class NnapiTarget : public Target {
 public:
  NnapiTarget(const std::filesystem::path& library, TargetInfo info)
      : library_(library), info_(std::move(info)) {
    // The ABI has no way to switch one off.
    info_.passes.clear();
    // The client carries i64 as indices, but never as data.
    info_.support = info_.support & Support::Of(OpSet::All(), kAllDTypes - DTypeSet{DType::kI64});
  }

  TargetInfo Describe() const override { return info_; }

  std::unique_ptr<Executable> Prepare(const Graph& graph, const PrepareOptions& options) override {
    return UnlessBeyondNnapi(
        [&] { return std::make_unique<NnapiRun>(library_, graph, options.spelling); });
  }

 private:
  nnapi::client::Library library_;
  TargetInfo info_;
};

}  // namespace

std::unique_ptr<Target> CreateNnapiTarget(const std::filesystem::path& library, TargetInfo info) {
  return std::make_unique<NnapiTarget>(library, std::move(info));
}

std::unique_ptr<Target> CreateForeignNnapiTarget(const std::filesystem::path& library) {
  const Format& format = FindFormat("nnapi");
  const Relaxation one_step = {Relaxation::Kind::kSteps, OpSet::All(), kActivations, 1,
                               "Android's conformance tests allow a quantised result one step."};
  return CreateNnapiTarget(library, {.support = DescribeThrough(format).support,
                                     .contract = {{one_step}},
                                     .format = format.name,
                                     .probed = true,
                                     .family = "nnapi"});
}

}  // namespace lockstep
