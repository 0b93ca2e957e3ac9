#pragma once

#include "harness/diff/numbers/numbers.h"
#include "reports/writers/diff_report.h"

namespace lockstep::diff {

// A value of the original model, and the one that stands for it in the converted model.
struct Pair {
  ValueId original;
  ValueId converted;
  Layout layout;
  PairedBy paired_by = PairedBy::kValues;
};

}  // namespace lockstep::diff
