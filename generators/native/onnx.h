// Native nodes of ONNX: single nodes that are drawn from the format's own schemas. See
// docs/cases.md#native-nodes.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "generators/random/random.h"
#include "specs/ir/graph.h"

namespace lockstep {

// Gives a file its meaning, on these inputs. Throws an Error if the file is invalid.
using FileReader =
    std::function<Graph(std::span<const std::byte> file, std::span<const Tensor> inputs)>;

std::vector<std::string> NativeOnnxOperators();

// Of one of `ops`, or of any operator if that is empty. Nothing if the reader or ONNX's checker
// refuses what was drawn, or if they infer other types.
std::optional<Case> DrawOnnxNode(const FileReader& read, std::span<const std::string> ops,
                                 Random& random);

// Valid nodes of its operator that have no tag which it lacks, in its dtype or in f32. Edits of it
// come first.
std::vector<Case> SimilarOnnxNodes(const FileReader& read, const Case& native);

}  // namespace lockstep
