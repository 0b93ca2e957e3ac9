#include <gtest/gtest.h>

#include "harness/campaign/crew.h"
#include "harness/campaign/known_findings.h"

namespace lockstep {
namespace {

// So the entries are PyTorch's faults, and not the reference's.
TEST(WitnessBaseline, EachEntryHasANoteAndAReproducerThatOurRuntimePasses) {
  Worker runtime("simd", CrewSettings().memory_mib);
  const Prober prober = {runtime, CrewSettings().timeout};
  ASSERT_FALSE(BuiltinBaseline().entries.empty());
  for (const BaselineEntry& entry : BuiltinBaseline().entries) {
    SCOPED_TRACE(entry.title);
    EXPECT_EQ(entry.family, "pytorch");
    EXPECT_FALSE(entry.note.empty());
    ASSERT_TRUE(entry.reproducer.has_value());
    EXPECT_TRUE(prober.Run(entry.reproducer->graph, entry.reproducer->inputs).has_value());
    EXPECT_FALSE(prober.Probe(*entry.reproducer).has_value());
  }
}

}  // namespace
}  // namespace lockstep
