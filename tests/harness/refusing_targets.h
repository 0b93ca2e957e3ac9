#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#include "harness/api/registry.h"
#include "reference/converters/common/formulas.h"
#include "specs/ir/regions.h"

namespace lockstep {

// The runtime, with a refusal planted in it.
class RefusingTarget : public Target {
 public:
  // Its words, or none if it takes the graph.
  using Refusal = std::function<std::string(const Graph&, const PrepareOptions&)>;

  explicit RefusingTarget(Refusal refusal) : refusal_(std::move(refusal)) {}

  TargetInfo Describe() const override {
    TargetInfo info = runtime_->Describe();
    info.probed = true;
    return info;
  }

  std::unique_ptr<Executable> Prepare(const Graph& graph, const PrepareOptions& options) override {
    if (const std::string words = refusal_(graph, options); !words.empty())
      throw std::runtime_error(words);
    return runtime_->Prepare(graph, options);
  }

 private:
  std::unique_ptr<Target> runtime_ = BuiltinTargets().Find("simd").create();
  Refusal refusal_;
};

inline bool GetsAFormula(const Graph& graph, const PrepareOptions& options) {
  return options.spelling.contains(Respelling::kSynonyms) && !FindFormulas(graph).empty();
}

inline bool HasFloor(const Graph& graph) {
  return std::ranges::contains(graph.nodes(), Op::kFloor, &Node::op);
}

inline bool HasFloorInRegion(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](const Node& node) {
    return std::ranges::any_of(RegionsOf(node.attributes),
                               [](const Graph* region) { return HasFloor(*region); });
  });
}

inline TargetRegistry WithRefusingTargets(TargetRegistry registry) {
  const auto add_refusal = [&](std::string name, const RefusingTarget::Refusal& refusal) {
    registry.Add({std::move(name), "", [=] { return std::make_unique<RefusingTarget>(refusal); }});
  };
  const auto add = [&](std::string name, auto refuses, const char* words) {
    add_refusal(std::move(name), [=](const Graph& graph, const PrepareOptions& options) {
      return refuses(graph, options) ? words : "";
    });
  };
  // Both lack a node as it is written without respellings.
  for (const auto& [name, of_steps] : {std::pair("lacks_plain_node", "no kernel for value 7"),
                                       std::pair("also_loses_steps", "no room for value 1")}) {
    add_refusal(name, [of_steps](const Graph&, const PrepareOptions& options) {
      if (options.model != nullptr) return of_steps;
      return options.spelling.empty() ? "no kernel for value 1" : "";
    });
  }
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
  add(
      "asserts_on_floor",
      [](const Graph& graph, const PrepareOptions&) {
        return HasFloor(graph) || HasFloorInRegion(graph);
      },
      "assertion failed");
  add(
      "asserts_on_floor_in_region",
      [](const Graph& graph, const PrepareOptions&) { return HasFloorInRegion(graph); },
      "assertion failed");
  return registry;
}

}  // namespace lockstep
