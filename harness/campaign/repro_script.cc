#include "harness/campaign/repro_script.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "harness/triage/attribution.h"
#include "reference/evaluation/allowed_outputs.h"
#include "reference/evaluation/evaluate.h"
#include "reference/evaluation/flatten.h"
#include "reference/evaluation/fusion.h"
#include "reference/spread/long_sums.h"
#include "reports/model/json.h"
#include "reports/model/text.h"
#include "specs/io/case_folder.h"
#include "specs/io/files.h"
#include "specs/io/npy.h"
#include "specs/ir/regions.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

// clang-format off
constexpr std::string_view kScriptBody =
#include "repro_body.py.inc"
;
// clang-format on

// Three rows with a column for each scalar: the lowest number allowed, the highest, and 1 if NaN is
// allowed.
Tensor AllowedRows(const Bounds& bounds) {
  const int64_t count = bounds.type().scalar_count();
  std::vector<Scalar> rows(3 * count);
  for (int64_t at = 0; at < count; ++at) {
    const Interval<Scalar> allowed = bounds.At(at);
    rows[at] = allowed.lo;
    rows[count + at] = allowed.hi;
    rows[2 * count + at] = allowed.nan ? 1 : 0;
  }
  return MakeTensor({ScalarDType(bounds.type().dtype), {3, count}}, rows);
}

// What both allow.
Bounds Within(const Bounds& a, const Bounds& b) {
  Intervals<Scalar> both;
  for (int64_t at = 0; at < a.type().scalar_count(); ++at) {
    const Interval<Scalar> x = a.At(at);
    const Interval<Scalar> y = b.At(at);
    both.push_back({std::max(x.lo, y.lo), std::min(x.hi, y.hi), x.nan && y.nan});
  }
  return {a.type(), std::move(both)};
}

// The script does not have the target's state, so the bounds are carried through the steps. None,
// if they then decide nothing.
std::vector<Bounds> BoundsAfterSteps(const Case& reproducer, const Contract& contract) try {
  return FlattenSteps(reproducer, reproducer.sequence.before.size(), contract).OutputBounds();
} catch (const Undecided&) {
  return {};
}

std::string_view PythonBool(bool value) { return value ? "True" : "False"; }

// The folder of each step's inputs.
std::string PythonSteps(const Sequence& sequence) {
  std::vector<std::string> folders;
  folders.reserve(sequence.before.size() + 1 + sequence.after.size());
  for (size_t n = 0; n < sequence.before.size(); ++n) folders.push_back(StepBefore(n));
  folders.emplace_back(".");
  for (size_t n = 0; n < sequence.after.size(); ++n) folders.push_back(StepAfter(n));
  return StrFormat("{}", folders);
}

std::string PythonState(const Sequence& sequence) {
  std::map<size_t, size_t> outputs;
  for (const auto& [input, output] : sequence.state) outputs[input] = output;
  return StrFormat("{}", outputs);
}

// JSON's strings are Python's too.
std::string PythonList(std::span<const ValueId> ids, const Graph& graph) {
  const auto dtype_of = [&](ValueId id) { return QuotedText(ToString(graph.TypeOf(id).dtype)); };
  return StrFormat("[{}]",
                   Join(std::vector(std::from_range, ids | std::views::transform(dtype_of)), ", "));
}

// The script joins several modules, and Python wants this line once, before all else.
std::string WithoutFutureImport(std::string_view module) {
  std::vector<std::string> lines = Lines(module);
  std::erase(lines, "from __future__ import annotations");
  return Join(lines, "\n") + "\n";
}

}  // namespace

std::vector<Bounds> AllowedOutputsOf(const Case& reproducer, const Contract& contract) {
  const Graph& graph = reproducer.graph;
  if (!reproducer.sequence.state.empty() || HasDynamicNode(graph)) {
    return BoundsAfterSteps(reproducer, contract);
  }
  const std::vector<Bounds> bounds =
      AllowForFusion(graph, EvaluateGraph(graph, reproducer.inputs, contract), contract);
  std::vector<Bounds> allowed;
  for (ValueId id : graph.outputs()) {
    const std::optional<Bounds> likely = LikelyBoundsOfOutput(reproducer, id, contract);
    allowed.push_back(
        ForAnyKernel(graph, bounds, likely ? Within(bounds[id], *likely) : bounds[id]));
  }
  return allowed;
}

void WriteExpectedOutputs(const std::filesystem::path& folder, std::span<const Bounds> allowed) {
  for (const auto& [k, bounds] : std::views::enumerate(allowed)) {
    WriteFile(folder / StrFormat("expected_{}.npy", k), EncodeNpy(bounds.Representative()));
    WriteFile(folder / StrFormat("allowed_{}.npy", k), EncodeNpy(AllowedRows(bounds)));
  }
}

void WriteReproScript(const std::filesystem::path& folder, const Finding& finding,
                      const ReproModel& model, double timeout_seconds, const ReproFiles& files) {
  const Graph& graph = finding.reproducer.graph;
  const Sequence& sequence = finding.reproducer.sequence;
  const auto needs = [&](std::string_view attribute) {
    return std::ranges::contains(finding.attributes, attribute);
  };
  const bool varies = needs(kVariesAttribute);
  const std::string script = StrFormat(
      R"("""Run with `python repro.py`. The exit status is 1 while the fault is there, and else 0."""

from __future__ import annotations

try:
    import numpy
except ImportError as error:
    print(f"cannot run it: {{error}}")
    raise SystemExit(2)

{}
{}

if __name__ == "__main__":
    finding = Finding(
        title={},
        model={},
        input_dtypes={},
        output_dtypes={},
        threads={},
        needs_earlier_run={},
        varies={},
        seconds={},
        steps={},
        state={},
        keeps_state={},
        needs_reloading={},
        has_spare_input={},
    )
    sys.exit(main(finding, lambda path, threads: load(path, threads, {}{})))
)",
      WithoutFutureImport(files.loader), WithoutFutureImport(kScriptBody),
      QuotedText(finding.family + ": " + Title(finding)), QuotedText(model.name),
      PythonList(graph.inputs(), graph), PythonList(graph.outputs(), graph),
      needs(kSeveralThreadsAttribute) ? kSeveralThreads : 1,
      PythonBool((needs(kLaterRunAttribute) || varies) && sequence.empty()), PythonBool(varies),
      timeout_seconds, PythonSteps(sequence), PythonState(sequence), PythonBool(model.keeps_state),
      PythonBool(model.needs_reloading), PythonBool(model.has_spare_input), files.argument,
      needs(kReloadedAttribute) ? ", reload_optimized=True" : "");
  WriteFile(folder / "repro.py", script);
  for (const auto& [name, text] : files.modules) WriteFile(folder / name, text);
}

}  // namespace lockstep
