// Writes TFLite and Circle files. See docs/formats/tflite.md.
#pragma once

#include "reference/converters/common/legalize.h"

namespace lockstep {

Dialect TfliteDialect(const WriteOptions& options = {});
Dialect CircleDialect(const WriteOptions& options = {});

// These throw ExportError.
WrittenModel WriteTflite(const Model& model, const WriteOptions& options = {});
WrittenModel WriteCircle(const Model& model, const WriteOptions& options = {});

}  // namespace lockstep
