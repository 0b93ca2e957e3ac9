// The .lsir file format; schemas/lsir.fbs has its layout.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "specs/ir/model.h"

namespace lockstep {

inline constexpr uint32_t kLsirVersion = 2;

// Constants that lie in `shared` are written as their offsets, so decoding needs the same bytes.
Bytes EncodeGraph(const Graph& graph, const SharedBytes& shared = {});
// Throws an Error if the bytes are foreign, damaged, of a newer version, or an invalid graph.
Graph DecodeGraph(std::span<const std::byte> bytes, const SharedBytes& shared = {});

// A file holds a model's first instance, the names of its dimensions, and which inputs are state.
Bytes EncodeModel(const Model& model);
Model DecodeModel(std::span<const std::byte> bytes);

Bytes EncodeTensors(std::span<const Tensor> tensors);
std::vector<Tensor> DecodeTensors(std::span<const std::byte> bytes);

}  // namespace lockstep
