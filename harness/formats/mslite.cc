#include "harness/formats/format.h"
#include "reference/converters/mslite/writer.h"
#include "runtime_under_test/converters/mslite/reader.h"

namespace lockstep {

std::vector<Format> MindSporeFormats() {
  // The first rounding errs by at most half a step, so the second ends next to the nearest one.
  // For sums that holds unless SumIsTooFine, and the writer spells those in f32.
  const Relaxation rounds_twice = {
      Relaxation::Kind::kSteps,
      kFixedPointOps - OpSet{Op::kRequantize},
      {DType::kI8},
      1,
      "The format does not fix its integer arithmetic. Where it has an i8 operator, the runtime "
      "rounds twice, as TFLite does; elsewhere it computes in f32."};
  return {{.name = "mslite",
           .extensions = {".ms"},
           .read = runtime::ReadMindSporeLite,
           .write = WriteMindSporeLite,
           .dialect = MindSporeLiteDialect,
           .relaxations = {rounds_twice}}};
}

}  // namespace lockstep
