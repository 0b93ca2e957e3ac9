// Where a target may run float nodes in integers, or join two quantisations.
#pragma once

#include <set>

#include "specs/ir/graph.h"
#include "specs/ops/contract.h"

namespace lockstep::reference {

// Null unless the value is a quantised one, or has been dequantised from one.
const Quantization* QuantizationBehind(const Graph& graph, ValueId id);

// The nodes whose results go on to a quantize, perhaps with a constant added.
std::set<const Node*> NodesBeforeQuantize(const Graph& graph);

// For a quantize: by how many more steps its result may be off, if the operator before it runs as
// the quantised one. 0 for other nodes.
double StepsOfQuantizedOperator(const Graph& graph, const Node& node, const Contract& contract);

// By how many steps later nodes may see its result off, if it is merged with the quantisation
// before it.
double StepsOfMergedQuantization(const Graph& graph, const Node& node, const Contract& contract);

// For one of NodesBeforeQuantize: whether it is a product that may quantise its weights and bias.
bool MayRoundWeights(const Graph& graph, const Node& node, const Contract& contract);

}  // namespace lockstep::reference
