// The .lsir file format; schemas/lsir.fbs has its layout.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "specs/graph.h"

namespace lockstep {

inline constexpr uint32_t kLsirVersion = 1;

Bytes EncodeGraph(const Graph& graph);
// Throws an Error if the bytes are foreign, damaged, of a newer version, or an invalid graph.
Graph DecodeGraph(std::span<const std::byte> bytes);

Bytes EncodeTensors(std::span<const Tensor> tensors);
std::vector<Tensor> DecodeTensors(std::span<const std::byte> bytes);

}  // namespace lockstep
