#pragma once

#include <filesystem>
#include <span>

#include "specs/graph.h"

namespace lockstep::cli {

// `path` is a model file or a case folder.
Graph LoadGraph(const std::filesystem::path& path);

// The inputs are those given; with none, a folder's own, or else seeded random ones.
Case LoadCase(const std::filesystem::path& path, std::span<const std::filesystem::path> inputs);

// By output; all empty unless `path` is a case folder.
std::vector<std::optional<Tensor>> LoadStoredOutputs(const std::filesystem::path& path,
                                                     const Graph& graph);

}  // namespace lockstep::cli
