#include "harness/runner/support_probe.h"

#include <algorithm>

#include "generators/generator.h"
#include "harness/formats/format.h"

namespace lockstep {
namespace {

// A target may take an operator only in some ranks, or only quantised, so one node proves nothing.
constexpr int kMostDraws = 24;
constexpr int kMostRefusals = 8;
// One that fails at everything is not probed to the end: it may take seconds over each node.
constexpr int kMostFailuresAtFirst = 12;

// A node on constants may be folded by other means, and one on empty tensors may be left out.
bool NeedsAKernel(const Graph& graph) {
  return !graph.inputs().empty() && std::ranges::none_of(graph.values(), [](const Value& value) {
    return value.type.element_count() == 0;
  });
}

class Probe {
 public:
  Probe(Worker& worker, Seconds limit) : worker_(worker), limit_(limit) {
    if (!worker.info().format.empty()) dialect_ = FindFormat(worker.info().format).dialect({});
  }

  bool Tries(Op op, DType dtype) {
    const GeneratorSettings settings = {
        .nodes = 1, .support = Support::Of({op}, {dtype}), .smallest = true};
    for (int draw = 0, refusals = 0; draw < kMostDraws && refusals < kMostRefusals; ++draw) {
      const Case one = GenerateCase(settings, draw).test_case;
      if (!NeedsAKernel(one.graph) || (dialect_ && !Holds(one.graph, *dialect_))) continue;
      const RunResult run = worker_.Run(one.graph, one.inputs, limit_);
      has_run_ |= run.has_value();
      if (!run) last_words_ = ReasonOf(run.error());
      if (IsRefusal(run)) {
        ++refusals;
        continue;
      }
      if (!has_run_ && ++failures_ == kMostFailuresAtFirst) GiveUp();
      return true;
    }
    return false;
  }

  [[noreturn]] void GiveUp() const {
    throw TargetUnavailable(
        std::format("target {:?} runs none of the operators: {}", worker_.target(), last_words_));
  }

 private:
  Worker& worker_;
  Seconds limit_;
  std::optional<Dialect> dialect_;
  bool has_run_ = false;
  int failures_ = 0;
  std::string last_words_ = "its format and its file allow none of those chosen";
};

}  // namespace

Support ProbeSupport(Worker& worker, const Support& wanted, Seconds limit) {
  Probe probe(worker, limit);
  Support support;
  for (Op op : OpSet::All().Members()) {
    for (DType dtype : (wanted[op] & worker.info().support[op]).Members()) {
      if (probe.Tries(op, dtype) || (worker.RenewIfWornOut(limit) && probe.Tries(op, dtype))) {
        support[op].Insert(dtype);
      }
    }
  }
  if (support.dtypes().empty()) probe.GiveUp();
  worker.TakeForeignOperators();
  return support;
}

}  // namespace lockstep
