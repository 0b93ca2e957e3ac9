#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#include "harness/api/registry.h"
#include "reference/converters/common/formulas.h"

namespace lockstep {

// The runtime, with a refusal planted in it.
class RefusingTarget : public Target {
 public:
  using Condition = bool (*)(const Graph&, const PrepareOptions&);

  RefusingTarget(Condition refuses, std::string message)
      : refuses_(refuses), message_(std::move(message)) {}

  TargetInfo Describe() const override {
    TargetInfo info = runtime_->Describe();
    info.probed = true;
    return info;
  }

  std::unique_ptr<Executable> Prepare(const Graph& graph, const PrepareOptions& options) override {
    if (refuses_(graph, options)) throw std::runtime_error(message_);
    return runtime_->Prepare(graph, options);
  }

 private:
  std::unique_ptr<Target> runtime_ = BuiltinTargets().Find("simd").create();
  Condition refuses_;
  std::string message_;
};

inline bool GetsAFormula(const Graph& graph, const PrepareOptions& options) {
  return options.spelling.contains(Respelling::kSynonyms) && !FindFormulas(graph).empty();
}

inline TargetRegistry WithRefusingTargets(TargetRegistry registry) {
  const auto add = [&](std::string name, RefusingTarget::Condition refuses, const char* message) {
    registry.Add(
        {std::move(name), "", [=] { return std::make_unique<RefusingTarget>(refuses, message); }});
  };
  add("lacks_formulas", GetsAFormula, "no kernel for Tan");
  add("asserts_on_formulas", GetsAFormula, "assertion failed");
  add(
      "refuses_formulas_before_neg",
      [](const Graph& graph, const PrepareOptions& options) {
        return GetsAFormula(graph, options) && graph.nodes().back().op == Op::kNeg;
      },
      "no kernel for Tan");
  add(
      "refuses_steps",
      [](const Graph&, const PrepareOptions& options) { return options.model != nullptr; },
      "division by zero");
  return registry;
}

}  // namespace lockstep
