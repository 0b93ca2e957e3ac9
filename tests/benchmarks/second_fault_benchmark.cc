// Plants a second fault behind a baseline's entries, in each operator and dtype of their
// reproducers, and counts how many are reported as new.
//   second_fault_benchmark SEED TARGET [BASELINE]
// With BASELINE, that file is measured in the place of the shipped one.
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <print>
#include <ranges>
#include <set>

#include "generators/graphs/generator.h"
#include "harness/campaign/machine.h"
#include "harness/campaign/probed_format.h"
#include "harness/cli/builtin_targets.h"
#include "harness/formats/format.h"
#include "harness/runner/serve.h"
#include "harness/triage/case_checker.h"
#include "harness/triage/identity.h"
#include "harness/triage/replay.h"
#include "harness/verdict/whole_graph.h"
#include "reference/evaluation/evaluate.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

// The workers read the fault of the moment from the file that this names.
constexpr auto kPlantVariable = "LOCKSTEP_PLANT";
constexpr int kMostCases = 300;

enum class Damage : uint8_t { kNone, kNegated, kOneElement, kBiased };
constexpr auto kDamageNames =
    std::to_array<std::string_view>({"", "negated", "one element", "biased"});

struct Plant {
  Damage damage = Damage::kNone;
  Op op{};
  DType dtype{};
  // In the place of `op`. It is of a fixed size, so that the plant can be written as it is.
  std::array<char, 32> native_op{};

  static Plant In(const Graph& graph, const Node& node) {
    return {.op = node.op, .dtype = graph.DTypeOf(node)};
  }

  static Plant InNative(const Graph& graph) {
    Plant plant = {
        .dtype =
            graph.TypeOf(graph.inputs().empty() ? graph.outputs()[0] : graph.inputs()[0]).dtype};
    graph.native_file().value().op.copy(plant.native_op.data(), plant.native_op.size() - 1);
    return plant;
  }

  bool is_native() const { return native_op.front() != 0; }
  std::string name() const { return is_native() ? native_op.data() : std::string(ToString(op)); }

  bool Strikes(const Graph& graph, ValueId output) const {
    const std::optional<NodeId> node = graph.values()[output].producer;
    if (damage == Damage::kNone || (!graph.native_file() && !node)) return false;
    Plant place = graph.native_file() ? InNative(graph) : In(graph, graph.nodes()[*node]);
    place.damage = damage;
    return place == *this;
  }

  auto operator<=>(const Plant&) const = default;
};

void Write(const Plant& plant) {
  std::ofstream(std::getenv(kPlantVariable))
      .write(reinterpret_cast<const char*>(&plant), sizeof plant);
}

Plant Read() {
  Plant plant;
  std::ifstream(std::getenv(kPlantVariable)).read(reinterpret_cast<char*>(&plant), sizeof plant);
  return plant;
}

Tensor Damaged(const Tensor& tensor, Damage damage) {
  const DType dtype = tensor.dtype();
  const bool is_float = HasFloatScalars(dtype);
  const auto negated = [&](Scalar x) -> Scalar {
    return is_float ? -x
                    : static_cast<Scalar>(LowestInteger(dtype)) +
                          static_cast<Scalar>(HighestInteger(dtype)) - x;
  };
  std::vector<Scalar> scalars = ReadScalars(tensor);
  for (Scalar& x : scalars) {
    if (damage == Damage::kNegated) x = negated(x);
    if (damage == Damage::kBiased && is_float) x *= 1.001L;
  }
  if (damage == Damage::kOneElement && !scalars.empty()) {
    scalars.back() = negated(scalars.back()) + (is_float ? 1 : 0);
  }
  return MakeTensor(tensor.type(), scalars);
}

struct DamagedRun : Executable {
  DamagedRun(const Graph& of, std::unique_ptr<Executable> loaded)
      : graph(of), run(std::move(loaded)) {}

  std::vector<Tensor> Run(std::span<const Tensor> inputs) override {
    std::vector<Tensor> outputs = run->Run(inputs);
    for (auto [id, output] : std::views::zip(graph.outputs(), outputs)) {
      if (plant.Strikes(graph, id)) output = Damaged(output, plant.damage);
    }
    return outputs;
  }

  const Graph& graph;
  std::unique_ptr<Executable> run;
  Plant plant = Read();
};

struct DamagedTarget : Target {
  explicit DamagedTarget(std::unique_ptr<Target> real) : target(std::move(real)) {}

  TargetInfo Describe() const override { return target->Describe(); }
  std::unique_ptr<Executable> Prepare(const Graph& graph, const PrepareOptions& options) override {
    std::unique_ptr<Executable> loaded = target->Prepare(graph, options);
    // A fault that stays without the converter is that of its runtime, and is rightly not reported.
    if (std::ranges::contains(options.disabled_passes, kConverterPass)) return loaded;
    return std::make_unique<DamagedRun>(graph, std::move(loaded));
  }

  std::unique_ptr<Target> target;
};

bool Uses(const BaselineEntry& entry, const Plant& plant) {
  const auto has_op = [&](const Case& each) {
    return std::ranges::contains(SignatureOf(each).ops, plant.name());
  };
  return has_op(*entry.reproducer) || std::ranges::any_of(entry.near_misses, has_op);
}

// As a campaign with --ops and --dtypes does, but it neither shrinks nor starts its workers anew.
class Trial {
 public:
  Trial(const std::string& target, Baseline baseline, uint64_t seed)
      : baseline_(std::move(baseline)), runner_(target), seed_(seed) {
    for (const BaselineEntry& entry : baseline_.entries) {
      if (auto replayed = ReplayEntry(runner_, entry, true, {}, cpu_)) {
        replays_.push_back(replayed->replay);
        if (!replayed->replay.reproduced) continue;
        const Graph& graph = entry.reproducer->graph;
        if (graph.native_file()) {
          places.insert(Plant::InNative(graph));
        } else {
          for (const Node& node : graph.nodes()) places.insert(Plant::In(graph, node));
        }
      }
    }
  }

  // Nothing if the target passes no case that the fault would break.
  std::optional<bool> Finds(const Plant& plant) {
    Write(plant);
    std::vector<Replay> replays = replays_;
    std::vector<Case> cases;
    for (Replay& replay : replays) {
      const BaselineEntry& entry =
          *std::ranges::find(baseline_.entries, replay.id, &BaselineEntry::id);
      if (!Uses(entry, plant)) continue;
      const ReplayedEntry replayed =
          ReplayEntry(runner_, entry, true, plant.is_native() ? OpSet::All() : OpSet{plant.op},
                      cpu_)
              .value();
      replay = replayed.replay;
      cases.append_range(replayed.surprises);
    }
    const TargetRecord record = {runner_.target(), runner_.info().family};
    CaseChecker checker({runner_,
                         witness_,
                         {[](const Finding&) { return true; }},
                         ActiveEntries({{BaselineUse{&baseline_, true, true}}}, record, replays),
                         {},
                         ProbedFormatOf(runner_.info())});
    const size_t surprises = cases.size();
    bool could_show = false;
    for (size_t index = 0; index < surprises + kMostCases; ++index) {
      const Case test_case = index < surprises ? cases[index] : Draw(plant, index - surprises);
      // Only a failure that is due to the planted fault counts.
      Write({});
      const bool passed_before = index < surprises || Passes(runner_, test_case);
      Write(plant);
      if (!passed_before) continue;
      NodeMemo memo;
      const EvaluatedCase evaluated = {test_case, EvaluateGraph(test_case.graph, test_case.inputs)};
      const std::vector<Finding> findings = checker.Check(evaluated, {{RunPlan()}}, memo).findings;
      if (!std::ranges::all_of(findings, &Finding::known)) return true;
      could_show |= !findings.empty();
    }
    return could_show ? std::optional(false) : std::nullopt;
  }

  // Without damage.
  std::set<Plant> places;

 private:
  Case Draw(const Plant& plant, size_t index) const {
    if (!plant.is_native())
      return GenerateCase({seed_, 1, Support::Of({plant.op}, {plant.dtype})}, index).test_case;
    Random random(seed_, index);
    std::optional<Case> native;
    while (!native)
      native = FindFormat(runner_.info().format).draw_native(std::array{plant.name()}, random);
    return *std::move(native);
  }

  Baseline baseline_;
  Runner runner_;
  Runner witness_{"simd"};
  uint64_t seed_;
  std::string cpu_ = DescribeEnvironment().cpu;
  std::vector<Replay> replays_;
};

void Measure(Trial& trial) {
  for (Damage damage : {Damage::kNegated, Damage::kOneElement, Damage::kBiased}) {
    const std::string_view name = kDamageNames[std::to_underlying(damage)];
    int found = 0;
    int hidden = 0;
    int without_effect = 0;
    for (Plant plant : trial.places) {
      plant.damage = damage;
      const DType dtype = plant.dtype;
      // In other dtypes, 0.1% is within a rounding.
      if (damage == Damage::kBiased && dtype != DType::kF32 && dtype != DType::kF64) continue;
      const std::optional<bool> result = trial.Finds(plant);
      found += result == true ? 1 : 0;
      hidden += result == false ? 1 : 0;
      without_effect += result ? 0 : 1;
      if (result != true)
        std::println("  {} {} on {}: {}", name, plant.name(), dtype,
                     result ? "hidden" : "no effect");
    }
    std::println("{}: {} found, {} hidden, {} that broke no passing case", name, found, hidden,
                 without_effect);
  }
}

}  // namespace
}  // namespace lockstep

int main(int argc, char** argv) try {
  using namespace lockstep;
  const TargetRegistry registry = BuiltinTargets();
  ServeIfWorker(argc, argv, [&](std::string_view name) {
    TargetEntry entry = ResolveTarget(registry, name);
    if (name == "simd") return entry;
    entry.create = [create = entry.create] { return std::make_unique<DamagedTarget>(create()); };
    return entry;
  });
  if (argc < 3) Fail("usage: second_fault_benchmark SEED TARGET [BASELINE]");
  const Baseline* shipped = ShippedBaselineOf(registry, argv[2]);
  if (argc == 3 && shipped == nullptr) Fail("{} has no shipped baseline", std::string(argv[2]));
  const auto plant_file =
      std::filesystem::temp_directory_path() / StrFormat("lockstep-plant-{}", getpid());
  setenv(kPlantVariable, plant_file.c_str(), 1);
  Trial trial(argv[2], argc > 3 ? ReadBaseline(argv[3]) : *shipped, std::stoull(argv[1]));
  Measure(trial);
  std::filesystem::remove(plant_file);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
