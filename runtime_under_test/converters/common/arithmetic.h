// Arithmetic as mobile formats have it: any tensor may be quantised, each in its own way, and the
// file says what the result is to be.
#pragma once

#include <optional>
#include <vector>

#include "runtime_under_test/converters/common/importer.h"

namespace lockstep::runtime {

// The numbers that x stands for: x itself, or dequantised to f32.
ValueId RealValue(Importer& to, ValueId x);

// Quantises, requantises or dequantises x to what the file declares. Otherwise it is left alone.
ValueId Represented(Importer& to, ValueId x, const DeclaredType& result, Ties ties = Ties::kAway);

// The operator, with its first result as declared. On quantised operands it is the graph's own
// quantised operator if that takes them, and else dequantize, the operator and quantize. Quantised
// weights beside float data are dequantised. A quantised bias must count in the products' steps.
ValueId Compute(Importer& to, Op op, std::vector<ValueId> operands, Attributes attributes,
                const DeclaredType& result);

// To real bounds, either of which may be infinite. Quantised values keep their scale.
ValueId Clamped(Importer& to, ValueId x, double low, double high);

// NumPy's: either operand may be a vector.
ValueId MatMul(Importer& to, ValueId a, ValueId b, const DeclaredType& result = {});

// Along a new axis.
ValueId Stack(Importer& to, std::vector<ValueId> pieces, int64_t axis,
              const DeclaredType& result = {});

// `on` where the place on a new axis equals the index, and `off` elsewhere.
ValueId OneHot(Importer& to, ValueId indices, int64_t depth, int64_t axis, ValueId on, ValueId off);

}  // namespace lockstep::runtime
