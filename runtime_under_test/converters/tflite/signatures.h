// A signature is a named entry point of a file. Readers and runtimes take the first subgraph.
#pragma once

#include "runtime_under_test/converters/tflite/file.h"

namespace lockstep::runtime::tflite {

// The keys of those that start at any other subgraph.
std::vector<std::string> OtherSignatures(const File& file);

// The same file, in which this is the only signature, and its subgraph is the first.
std::vector<std::byte> WithSignatureFirst(std::span<const std::byte> bytes, const Variant& variant,
                                          const std::string& key);

}  // namespace lockstep::runtime::tflite
