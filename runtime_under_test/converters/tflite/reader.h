// Reads TFLite and Circle files. See docs/formats/tflite.md.
#pragma once

#include <cstddef>
#include <span>

#include "runtime_under_test/converters/common/model.h"
#include "specs/io/file_splice.h"

namespace lockstep::runtime {

// The file's first subgraph. These throw an Error that names the cause.
Model ReadTflite(std::span<const std::byte> file, const ReadOptions& options = {});
Model ReadCircle(std::span<const std::byte> file, const ReadOptions& options = {});

// The file with this signature's subgraph as its first.
Bytes WithTfliteSignature(std::span<const std::byte> file, const std::string& key);
Bytes WithCircleSignature(std::span<const std::byte> file, const std::string& key);

// What makes these tensors further outputs of a file that has been read, and changes nothing else.
std::vector<FileSplice> AddTfliteOutputs(std::span<const std::byte> file,
                                         std::span<const AddedOutput> outputs);

}  // namespace lockstep::runtime
