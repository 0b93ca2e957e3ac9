// Reads TFLite and Circle files. See docs/formats/tflite.md.
#pragma once

#include <cstddef>
#include <span>

#include "runtime_under_test/converters/common/model.h"

namespace lockstep::runtime {

// The file's first subgraph. These throw an Error that names the cause.
Model ReadTflite(std::span<const std::byte> file, const ReadOptions& options = {});
Model ReadCircle(std::span<const std::byte> file, const ReadOptions& options = {});

}  // namespace lockstep::runtime
