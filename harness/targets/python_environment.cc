#include "harness/targets/python_environment.h"

#include <cstdlib>
#include <nlohmann/json.hpp>
#include <regex>
#include <utility>

#include "harness/api/registry.h"
#include "harness/targets/described_target.h"
#include "harness/targets/foreign_targets.h"
#include "harness/targets/installation.h"
#include "harness/targets/pytorch/contract.h"
#include "reports/model/json.h"

namespace lockstep {
namespace {

std::map<std::string, std::string> TextsByKey(const JsonInput& input) {
  std::map<std::string, std::string> texts;
  for (const std::string& key : input.Keys()) texts[key] = input[key].Text();
  return texts;
}

PythonEnvironment ParsePythonEnvironment(std::string_view text) {
  const Json json = ParseJson(text);
  const JsonInput input(json, "LOCKSTEP_PYTHON_ENVIRONMENT");
  PythonEnvironment host = {.python = input["python"].Text(),
                            .without_torch = input["without_torch"].Text(),
                            .missing = TextsByKey(input["missing"]),
                            .other_release = TextsByKey(input["other_release"])};
  for (const std::string& name : input["runtimes"].Keys()) {
    const JsonInput runtime = input["runtimes"][name];
    host.runtimes[name] = {runtime["python"].Text(), runtime["site_packages"].Text(),
                           runtime["release"].Text()};
  }
  return host;
}

class AbsentPyTorch : public Target {
 public:
  explicit AbsentPyTorch(std::string reason) : reason_(std::move(reason)) {}

  TargetInfo Describe() const override {
    return {.support = Support(),
            .notes = {StrFormat("There was no cross-check with PyTorch: {}.", reason_)}};
  }

  std::unique_ptr<Executable> Prepare(const Graph& /*graph*/,
                                      const PrepareOptions& /*options*/) override {
    throw Unsupported(reason_);
  }

 private:
  std::string reason_;
};

}  // namespace

const PythonEnvironment* HostPython() {
  static const std::optional<PythonEnvironment> kHost = [] {
    const char* text = std::getenv("LOCKSTEP_PYTHON_ENVIRONMENT");
    return text != nullptr ? std::optional(ParsePythonEnvironment(text)) : std::nullopt;
  }();
  return kHost ? &*kHost : nullptr;
}

std::optional<std::string> PathInHostPython(const std::string& word, const std::string& release) {
  static const std::regex kPath(
      R"(\$\{LOCKSTEP_ENVIRONMENTS\}/([\w-]+)/(?:(bin/python)|lib/python[\d.]+/site-packages(.*)))");
  std::smatch match;
  if (HostPython() == nullptr || !std::regex_match(word, match, kPath)) return std::nullopt;
  const auto& runtimes = HostPython()->runtimes;
  const auto runtime = runtimes.find(match.str(1) + (release.empty() ? "" : "@" + release));
  if (runtime == runtimes.end()) return std::nullopt;
  return match[2].matched ? runtime->second.python : runtime->second.site_packages + match.str(3);
}

std::unique_ptr<Target> CreateHostPyTorchTarget(const PythonEnvironment& host) {
  if (!host.without_torch.empty()) return std::make_unique<AbsentPyTorch>(host.without_torch);
  try {
    return Described(CreateAdapterTarget({{host.python, "pytorch_adapter.py"}, ShippedFolder()},
                                         FindFormat("torchscript")),
                     {.family = std::string(kWitnessName),
                      .relaxations = pytorch::PyTorchContract().relaxations,
                      // It is there to check the reference, so it gets the plainest files.
                      .unknown_spellings = Spelling::All()});
  } catch (const TargetBroken& error) {
    // That says nothing of the target under test, so the run goes on.
    return std::make_unique<AbsentPyTorch>(StrFormat("torch cannot start; {}", error.what()));
  }
}

}  // namespace lockstep
