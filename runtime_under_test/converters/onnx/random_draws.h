#pragma once

#include <optional>
#include <span>
#include <vector>

#include "runtime_under_test/converters/common/model.h"

namespace lockstep::runtime {

// The model with a constant for each random node of its main graph, which holds the result that
// the node was read with. Nothing if it has no such node.
std::optional<std::vector<std::byte>> WithOnnxDraws(std::span<const std::byte> file,
                                                    const Graph& graph,
                                                    std::span<const FileNode> nodes);

}  // namespace lockstep::runtime
