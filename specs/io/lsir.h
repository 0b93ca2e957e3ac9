// The .lsir file format; schemas/lsir.fbs has its layout.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "specs/ir/graph.h"

namespace lockstep {

inline constexpr uint32_t kLsirVersion = 1;

// Constants that lie in `shared` are written as their offsets, so decoding needs the same bytes.
Bytes EncodeGraph(const Graph& graph, const SharedBytes& shared = {});
// Throws an Error if the bytes are foreign, damaged, of a newer version, or an invalid graph.
Graph DecodeGraph(std::span<const std::byte> bytes, const SharedBytes& shared = {});

Bytes EncodeTensors(std::span<const Tensor> tensors);
std::vector<Tensor> DecodeTensors(std::span<const std::byte> bytes);

}  // namespace lockstep
