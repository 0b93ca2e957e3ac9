// Writes MindSpore Lite files. See docs/formats/mslite.md.
#pragma once

#include "reference/converters/common/legalize.h"

namespace lockstep {

Dialect MindSporeLiteDialect(const WriteOptions& options = {});

// Writes an MSL2 file. Throws ExportError.
WrittenModel WriteMindSporeLite(const Model& model, const WriteOptions& options = {});

}  // namespace lockstep
