// Elementary functions that the graph lacks, as formulas of those that it has. They take f32 or
// f64, and neither overflow nor cancel where the function itself does not.
#pragma once

#include "runtime_under_test/converters/common/importer.h"

namespace lockstep::runtime {

ValueId Expm1(Importer& to, ValueId x);
ValueId Log1p(Importer& to, ValueId x);
ValueId Tan(Importer& to, ValueId x);
ValueId Asin(Importer& to, ValueId x);
ValueId Acos(Importer& to, ValueId x);
ValueId Sinh(Importer& to, ValueId x);
ValueId Cosh(Importer& to, ValueId x);
ValueId Asinh(Importer& to, ValueId x);
ValueId Acosh(Importer& to, ValueId x);
ValueId Atanh(Importer& to, ValueId x);

}  // namespace lockstep::runtime
