#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "generators/variants.h"
#include "harness/verdict/whole_graph.h"

namespace lockstep {

// Makes a failing case simpler while it keeps failing in the same way. For a target that is not
// flaky, the result depends only on the case, and not on time or on what was found before.
class Reducer {
 public:
  // It takes from the prober's spelling whatever the fault can do without. Once a variant has hung,
  // it lowers the prober's limit to `short_limit`, since others will hang too.
  Reducer(Prober& prober, FailingCase failing, Seconds short_limit = Seconds::max());

  const FailingCase& current() const { return current_; }

  // Removes all that could change the finding's id: nodes, respellings, operands, attributes and
  // odd dtypes. This takes a few dozen runs, and is done for every failing case.
  void Isolate();

  // Then makes the shapes and values as small as it can, if a replay still gives the same id. This
  // takes hundreds of runs, and is done once for each finding.
  void Shrink();

  // Whether any of this many more runs lacks the fault.
  bool IsFlaky(int runs) const;

  // Whether the fault goes away without this pass.
  bool Needs(const PassInfo& pass) const;
  std::vector<std::string> NeededPasses() const;

 private:
  // Limits are counts, so that they fall the same way on every machine.
  static constexpr int kMostRuns = 3000;

  using Condition = bool (Reducer::*)(const FailingCase& candidate) const;

  void RemoveNodes();
  void BlameWrongOperand();
  // Returns whether the spelling has changed.
  bool Respell();
  void Simplify();
  void ShrinkWhile(Condition holds);

  std::optional<Fault> Probe(const Case& variant, Spelling spelling) const;
  bool Try(std::optional<TracedCase> variant, Condition also = nullptr);
  bool TakeFirst(VariantSource& source, Condition also = nullptr);
  bool TakeAll(VariantSource& source, Condition also = nullptr);

  std::optional<TracedCase> LastNodeOnTargetsValues() const;

  bool KeepsItsNodes(const FailingCase& candidate) const;
  bool KeepsItsId(const FailingCase& candidate) const;
  bool StaysRoomy(const FailingCase& candidate) const;
  bool StillNeedsTheGroup(const FailingCase& candidate) const;
  bool IsWrongAlike(const FailingCase& candidate) const;

  Prober& prober_;
  FailingCase current_;
  Seconds short_limit_;
  // The replays that a condition makes count too.
  mutable int runs_left_ = kMostRuns;
  // Whether a variant that passes is tried on other values too.
  bool gives_second_chances_ = false;
  // The fingerprints of the variants that have passed, since many edits lead to the same one.
  mutable std::set<uint64_t> passed_;
};

}  // namespace lockstep
