#include "harness/check/locate.h"

#include <algorithm>
#include <ranges>

namespace lockstep {
namespace {

// Each trial loads the model, and a segment of this many nodes is quickly read.
constexpr size_t kShortEnough = 5;
constexpr int kMostTrials = 32;

class Locator {
 public:
  Locator(Runner& runner, const ModelUnderCheck& model, Suspect suspect, const RunOptions& options)
      : runner_(runner), model_(model), options_(options), best_(std::move(suspect)) {}

  Suspect Run() && {
    // The end comes first. If the fault is in several places, that finds the first of them.
    ExposeAllThatCanBe(/*from_the_end=*/true);
    ExposeAllThatCanBe(/*from_the_end=*/false);
    // What is left may have branches that only run beside the fault.
    for (ValueId id : Hidden()) {
      if (IsDone()) break;
      if (std::ranges::contains(Hidden(), id)) Try(best_.exposure, {&id, 1});
    }
    return std::move(best_);
  }

 private:
  bool IsDone() const {
    return trials_ >= kMostTrials || model_.NamesOf(best_.alone.origins).size() <= kShortEnough;
  }

  // The results inside the segment.
  std::vector<ValueId> Hidden() const {
    std::vector<ValueId> hidden;
    for (NodeId node : best_.alone.origins) {
      for (ValueId id : model_.graph().nodes()[node].results) {
        if (model_.CanExpose(id) && id != best_.verdict.value) hidden.push_back(id);
      }
    }
    return hidden;
  }

  // By bisection on how many of the hidden results are exposed.
  void ExposeAllThatCanBe(bool from_the_end) {
    const Exposure start = best_.exposure;
    std::vector<ValueId> hidden = Hidden();
    if (from_the_end) std::ranges::reverse(hidden);
    size_t keeps_fault = 0;
    for (size_t loses_fault = hidden.size() + 1; keeps_fault + 1 < loses_fault && !IsDone();) {
      const size_t count = (keeps_fault + loses_fault) / 2;
      (Try(start, std::span(hidden).first(count)) ? keeps_fault : loses_fault) = count;
    }
  }

  bool Try(Exposure exposure, std::span<const ValueId> more) {
    int64_t elements = 0;
    for (ValueId id : more) elements += model_.graph().TypeOf(id).element_count();
    if (elements > 8 * MostReportedElements(model_)) return false;
    ++trials_;
    exposure.judged.append_range(more);
    std::ranges::sort(exposure.judged);
    std::optional<Suspect> found = FirstFailure(runner_, model_, exposure, options_);
    if (!found) return false;
    best_ = *std::move(found);
    return true;
  }

  Runner& runner_;
  const ModelUnderCheck& model_;
  const RunOptions& options_;
  Suspect best_;
  int trials_ = 0;
};

}  // namespace

Suspect Suspect::Of(const SegmentJudge& judge, const SegmentVerdict& verdict,
                    const ModelUnderCheck& model) {
  Suspect suspect = {
      {{verdict.value}}, verdict, judge.FaultOf(verdict), judge.Alone(verdict.value)};
  const std::vector<NodeId>& segment = suspect.alone.origins;
  for (NodeId node : segment) {
    for (ValueId id : model.graph().nodes()[node].operands) {
      const std::optional<NodeId> producer = model.graph().values()[id].producer;
      if (model.CanExpose(id) && !(producer && std::ranges::binary_search(segment, *producer))) {
        suspect.exposure.given.insert(id);
      }
    }
  }
  return suspect;
}

std::optional<Suspect> FirstFailure(Runner& runner, const ModelUnderCheck& model,
                                    const Exposure& exposure, const RunOptions& options) {
  const auto judge = RunExposing(runner, model, exposure, options);
  if (!judge) return std::nullopt;
  for (const SegmentVerdict& verdict : judge->Judge(exposure.judged, Segments::kLong)) {
    if (verdict.standing == SegmentVerdict::Standing::kFailed)
      return Suspect::Of(*judge, verdict, model);
  }
  return std::nullopt;
}

Suspect Locate(Runner& runner, const ModelUnderCheck& model, Suspect suspect,
               const RunOptions& options) {
  if (suspect.verdict.standing != SegmentVerdict::Standing::kFailed) return suspect;
  return Locator(runner, model, std::move(suspect), options).Run();
}

}  // namespace lockstep
