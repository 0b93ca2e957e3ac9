// Simpler variants of a case, for reduction. Each function yields its largest simplifications
// first. Every variant is strictly simpler by that function's own measure, so repeated reduction
// terminates.
#pragma once

#include <generator>
#include <map>

#include "generators/shrink/editable_case.h"

namespace lockstep {

// Edits that leave no valid graph yield nothing in their place.
using Variants = std::generator<std::optional<TracedCase>>;
using VariantSource = Variants(const TracedCase& source);

// Structure.
VariantSource LoneConstants, SingleNodes, FewerNodes, FoldedNodes, BypassedNodes, FewerOutputs;
// Steps, state and named dimensions; then the other steps' sizes.
VariantSource FewerSteps, SmallerSteps;
// Trips; then what regions hold, carry and give.
VariantSource FewerTrips, SimplerRegions;
// These simplify what a finding's id is made from: operators, operands and attributes.
VariantSource PlainerOps, FewerOperands, FewerConstants, DefaultAttributes, PlainerQuantization;
// The graph up to one result, which is then only joined to a constant.
VariantSource PlainerReaders;
// One quantised node in the place of a float one between dequantize and quantize.
VariantSource FoldedQuantizers;
// Data.
VariantSource SmallerShapes, PlainerValues;

// A graph with no node, which only passes on the values that this part of the state goes through.
TracedCase OnlyState(const TracedCase& source, const State& link);

// The steps must have one size.
std::optional<TracedCase> AsDecomposed(const TracedCase& source);
// The case's own step, without control flow.
std::optional<TracedCase> AsUnrolled(const TracedCase& source);

// The next three keep the old values if the new ones would leave a dynamic node undecided.

// The same graph on small whole numbers.
TracedCase WithSmallIntegers(const TracedCase& source, uint64_t seed);
// The same graph on values that keep their sign, their fraction and their lowest bits.
TracedCase WithSmallMagnitudes(const TracedCase& source);
// The same graph with each leaf's values in another order, perhaps smaller, and with one more that
// is not finite if it has any.
TracedCase WithValuesRedrawn(const TracedCase& source, uint64_t seed);
// The same graph on small whole numbers, but for one value that is not finite in its first float
// leaf. Nothing if it has no such value.
std::optional<TracedCase> WithOneNonFinite(const TracedCase& source, uint64_t seed);

// The same graph with a longer last axis on its first operand, if that is short and may grow.
// For attention, that is its row of keys.
TracedCase WithLongerRows(const TracedCase& source);
// The same graph with zeros in the place of its empty leaves, if it has any.
std::optional<TracedCase> WithoutEmptyAxes(const TracedCase& source);

// The same case with other dtypes, but for its indices.
std::optional<TracedCase> Retyped(const TracedCase& source, const std::map<DType, DType>& renames);
// The same case with f32 or i32 in the place of other dtypes, quantised ones too.
VariantSource PlainerDTypes;

}  // namespace lockstep
