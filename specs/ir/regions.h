// The graphs that control flow runs. A region sees only its own inputs, so a value from outside is
// an operand of its node.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "specs/ir/graph.h"

namespace lockstep {

Region AsRegion(Graph graph);

std::vector<const Graph*> RegionsOf(const Attributes& attributes);

bool HasControlFlow(const Graph& graph);
bool HasDynamicNode(const Graph& graph);

// What a node's regions take, on its first trip.
TensorTypes ParameterTypes(Op op, std::span<const TensorType> operands,
                           const Attributes& attributes);

// Where the carried values of a loop or a scan start, among its body's inputs.
size_t FirstCarriedParameter(const Attributes& attributes);
// How many of its results are stacked.
size_t CountStacked(const Attributes& attributes);
// Whether a carried value changes its shape in the first trip.
bool ChangesCarriedShape(const Attributes& attributes);

// Throws unless the regions suit the node's operands and its attribute `results`.
void CheckRegions(Op op, std::span<const TensorType> operands, const Attributes& attributes);

// What may set a node of control flow apart. Findings and baselines hold these names.
inline constexpr std::string_view kNestedControlFlow = "nested control flow";
inline constexpr std::string_view kChangingShapes = "changing shapes";
inline constexpr std::string_view kStackedResults = "stacked results";
std::vector<std::string_view> RegionFeatures(const Attributes& attributes);

}  // namespace lockstep
