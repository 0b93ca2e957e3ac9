// Writes TFLite and Circle files. See docs/formats/tflite.md.
#pragma once

#include "reference/converters/common/legalize.h"

namespace lockstep {

// Neither depends on the spelling.
Dialect TfliteDialect();
Dialect CircleDialect();

// These throw ExportError.
WrittenModel WriteTflite(const Graph& graph, Spelling spelling = {});
WrittenModel WriteCircle(const Graph& graph, Spelling spelling = {});

}  // namespace lockstep
