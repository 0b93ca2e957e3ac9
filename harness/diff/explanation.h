// What the report shows of a layer beside its error: values, weights, operators and attributes.
#pragma once

#include <optional>
#include <utility>

#include "harness/diff/network.h"
#include "harness/diff/numbers/numbers.h"
#include "reports/writers/diff_report.h"

namespace lockstep::diff {

// The element at `worst`, and some that are evenly spread.
std::vector<DiffSample> SamplesOf(const TensorType& type, const Numbers& original,
                                  const Numbers& local, const Numbers& converted, size_t worst);

// Sets the operators and the weights of a layer that has its nodes. For a faulty one, it also says
// what differs. A `doubtful` layer becomes a faulty one if a weight is transposed, scaled or lost.
void Explain(const Network& original, const Network& converted, DiffLayer& layer,
             bool doubtful = false);

// The first results of like operators in the layer that differ in size. No values after those can
// be paired until the sizes agree again, so the layer may be long.
std::optional<std::pair<ValueId, ValueId>> FirstResized(const Network& original,
                                                        const Network& converted,
                                                        const DiffLayer& layer);

}  // namespace lockstep::diff
