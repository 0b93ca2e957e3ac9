#include <algorithm>
#include <cstdlib>

#include "harness/targets/simd_target.h"
#include "runtime_under_test/plan/runtime.h"
#include "tests/planted/faults.h"

namespace lockstep::planted {
namespace {

std::vector<PlantedFault> Named(const std::vector<std::string>& names) {
  std::vector<PlantedFault> faults = AllFaults();
  std::erase_if(
      faults, [&](const PlantedFault& fault) { return !std::ranges::contains(names, fault.name); });
  return faults;
}

TargetEntry WithFaults(std::string name, std::vector<PlantedFault> faults) {
  return {std::move(name), "The runtime with planted faults", [faults = std::move(faults)] {
            Sabotage runtime;
            for (const PlantedFault& fault : faults) fault.plant(runtime);
            return runtime.Build();
          }};
}

class BestSimd : public SimdTarget {
 public:
  BestSimd() : SimdTarget(runtime::InstructionSets().front()) {}
};

// Like a backend that has no half arithmetic: it widens the leaves and narrows only the outputs.
class KeepsPrecision : public BestSimd {
 public:
  // It does not widen what is inside a region.
  TargetInfo Describe() const override {
    TargetInfo info = BestSimd::Describe();
    info.takes_models = false;
    return info;
  }

  std::unique_ptr<Executable> Prepare(const Graph& graph, const PrepareOptions& options) override {
    GraphBuilder builder;
    const auto cast = [&](ValueId id, DType to) {
      return builder.Add(Op::kCast, {id}, {{Attr::kTo, to}});
    };
    std::vector<ValueId> wide;
    while (wide.size() < graph.values().size()) {
      const Value& value = graph.values()[wide.size()];
      const bool half = kHalves.contains(value.type.dtype);
      if (!value.producer) {
        const ValueId leaf =
            value.constant ? builder.AddConstant(*value.constant) : builder.AddInput(value.type);
        wide.push_back(half ? cast(leaf, DType::kF32) : leaf);
        continue;
      }
      Node node = graph.nodes()[*value.producer];
      for (ValueId& operand : node.operands) operand = wide[operand];
      if (node.op == Op::kCast && half) node.attributes.Set(Attr::kTo, DType::kF32);
      wide.append_range(builder.AddNode(node.op, node.operands, node.attributes));
    }
    std::vector<ValueId> outputs;
    for (ValueId id : graph.outputs()) {
      const DType dtype = graph.TypeOf(id).dtype;
      outputs.push_back(kHalves.contains(dtype) ? cast(wide[id], dtype) : wide[id]);
    }
    return SimdTarget::Prepare(std::move(builder).Build(outputs), options);
  }
};

class IntegersOnly : public BestSimd {
 public:
  TargetInfo Describe() const override {
    TargetInfo info = SimdTarget::Describe();
    info.support = Support::Of(OpSet::All(), kIntegers | kBools);
    return info;
  }
};

// Like a target that was written before products could have quantised weights beside float data.
class KnowsNoDynamicRange : public BestSimd {
 public:
  TargetInfo Describe() const override { return {}; }

  std::unique_ptr<Executable> Prepare(const Graph& graph, const PrepareOptions& options) override {
    for (const Node& node : graph.nodes()) {
      if (node.op == Op::kMatMul && graph.TypeOf(node.operands[1]).quantization) std::abort();
    }
    return SimdTarget::Prepare(graph, options);
  }
};

class CannotStart : public BestSimd {
 public:
  CannotStart() { throw std::runtime_error("no NPU is attached"); }
};

class CrashesOnce : public BestSimd {
 public:
  std::unique_ptr<Executable> Prepare(const Graph& graph, const PrepareOptions& options) override {
    if (++runs_ == 100) std::abort();
    return SimdTarget::Prepare(graph, options);
  }

 private:
  int runs_ = 0;
};

class GivesZeros : public Executable {
 public:
  explicit GivesZeros(const Graph& graph) {
    for (ValueId id : graph.outputs()) zeros_.emplace_back(graph.TypeOf(id));
  }
  std::vector<Tensor> Run(std::span<const Tensor> /*inputs*/) override { return zeros_; }

 private:
  std::vector<Tensor> zeros_;
};

// As if a neg overran the table in which abs is looked up.
template <FindingKind kKind>
class DamagesItself : public BestSimd {
 public:
  std::unique_ptr<Executable> Prepare(const Graph& graph, const PrepareOptions& options) override {
    const auto has = [&](Op op) { return std::ranges::contains(graph.nodes(), op, &Node::op); };
    if (damaged_ && has(Op::kAbs)) {
      if (kKind == FindingKind::kRefused) throw std::runtime_error("no kernel for abs");
      return std::make_unique<GivesZeros>(graph);
    }
    damaged_ |= has(Op::kNeg);
    return SimdTarget::Prepare(graph, options);
  }

 private:
  bool damaged_ = false;
};

template <class OddTarget>
TargetEntry Odd(std::string name) {
  return {std::move(name), "The runtime with an odd habit", std::make_unique<OddTarget>};
}

}  // namespace

std::vector<PlantedFault> AllFaults() {
  std::vector<PlantedFault> faults;
  for (FaultTable* table : {ElementwiseFaults, StructuredFaults, ProductFaults, QuantizedFaults,
                            ProcessFaults, CompositeFaults, ConstantFaults, PassFaults}) {
    faults.append_range(table());
  }
  return faults;
}

std::vector<PlantedFault> TenFaults() {
  return Named({"round-half-away", "sum-drops-last", "exp-50-ulps", "adds-i64-in-32-bits",
                "abs-skips-vector-tail", "avg-pool-counts-padding", "cast-keeps-dtype",
                "tanh-segfaults", "fused-relu-lost", "overwrites-live-buffer"});
}

TargetRegistry PlantedTargets() {
  TargetRegistry registry = BuiltinTargets();
  for (const PlantedFault& fault : AllFaults()) registry.Add(WithFaults(fault.name, {fault}));
  registry.Add(WithFaults("ten-faults", TenFaults()));
  registry.Add(WithFaults("two-faults-in-add", Named({"adds-i64-in-32-bits", "add-saturates-i8"})));
  TargetEntry forkable = WithFaults("forkable-segfaults", Named({"tanh-segfaults"}));
  forkable.forkable = true;
  registry.Add(std::move(forkable));
  registry.Add(Odd<KeepsPrecision>("keeps-precision"));
  registry.Add(Odd<IntegersOnly>("integers-only"));
  registry.Add(Odd<KnowsNoDynamicRange>("knows-no-dynamic-range"));
  registry.Add(Odd<CannotStart>("cannot-start"));
  registry.Add(Odd<CrashesOnce>("crashes-once"));
  registry.Add(Odd<DamagesItself<FindingKind::kRefused>>("damages-itself"));
  registry.Add(Odd<DamagesItself<FindingKind::kValue>>("confuses-itself"));
  AddLoadedModelFaults(registry);
  for (TargetEntry& entry : StepFaults()) registry.Add(std::move(entry));
  return registry;
}

}  // namespace lockstep::planted
