#pragma once

#include "reference/converters/common/legalize.h"

namespace lockstep {

// What MindSpore Lite's CPU runtime has kernels for.
Dialect MindSporeLiteDialect(Spelling spelling = {});

// Writes an MSL2 file. Throws ExportError.
WrittenModel WriteMindSporeLite(const Graph& graph, Spelling spelling = {});

}  // namespace lockstep
