// Which results `check` makes into further outputs of a model. A target cannot fuse across one, so
// each choice tests something else. See docs/verdict.md#your-own-model.
#pragma once

#include <set>
#include <vector>

#include "harness/check/model_under_check.h"

namespace lockstep {

// The results that one run reports.
struct Exposure {
  // In order. Each is judged by the nodes since the last reported results.
  std::vector<ValueId> judged;
  // Those that are reported only as operands.
  std::set<ValueId> given;
};

// The result of every node.
std::set<ValueId> EveryResult(const ModelUnderCheck& model);

// The data of each layer with weights, each quantised result, and the floats that decide an index.
// Few fusions cross these.
std::set<ValueId> LayerInputs(const ModelUnderCheck& model);

// Every few dozen nodes, the results that are in use where those are fewest. The fusions that do
// cross a layer's input mostly lie within one of these longer segments.
std::set<ValueId> BlockBoundaries(const ModelUnderCheck& model);

// The most elements that one run should report.
int64_t MostReportedElements(const ModelUnderCheck& model);

// Runs that together judge these results and the model's outputs, in order. There are several only
// if one would report too much. `trusted` results are reported, but not judged.
std::vector<Exposure> ExposuresFor(const ModelUnderCheck& model, std::set<ValueId> cuts,
                                   const std::set<ValueId>& trusted);

}  // namespace lockstep
