#pragma once

#include "generators/graphs/partial_graph.h"
#include "generators/random/random.h"

namespace lockstep {

// The graph as a quantiser of ONNX models leaves it. Most f32 values pass through quantize and
// dequantize, with scales that are fitted to them. Weights and biases are stored as integers, with
// one scale or with one for each filter. `dtypes` must have one of kActivations.
Case WithQuantizers(const EvaluatedCase& evaluated, DTypeSet dtypes, Random& random);

}  // namespace lockstep
