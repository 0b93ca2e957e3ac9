#include "specs/types/tensor_type.h"

#include <cmath>

#include "specs/types/number_format.h"

namespace lockstep {
namespace {

void ValidateQuantization(const TensorType& type, const Quantization& quantization) {
  if (!kIntegers.contains(type.dtype)) Fail("only integers can be quantised, not {}", type.dtype);
  const auto& [scales, zero_points, axis] = quantization;
  if (axis && (*axis < 0 || *axis >= type.rank())) {
    Fail("quantisation axis {} is not an axis of shape {}", *axis, type.shape);
  }
  const int64_t pairs = axis ? type.shape[*axis] : 1;
  if (scales.size() != pairs || zero_points.size() != pairs) {
    Fail("quantisation of shape {} needs {} scales and zero points, but has {} and {}", type.shape,
         pairs, scales.size(), zero_points.size());
  }
  for (float scale : scales) {
    if (!std::isfinite(scale) || scale <= 0) Fail("scale {} is not positive and finite", scale);
  }
  for (int64_t zero_point : zero_points) {
    if (zero_point < LowestInteger(type.dtype) || Int128{zero_point} > HighestInteger(type.dtype)) {
      Fail("zero point {} is outside the range of {}", zero_point, type.dtype);
    }
  }
}

}  // namespace

void ValidateType(const TensorType& type) {
  ValidateShape(type.shape);
  if (type.quantization) ValidateQuantization(type, *type.quantization);
}

std::string ToString(const Quantization& quantization) {
  const auto& [scales, zero_points, axis] = quantization;
  if (axis) return StrFormat("{{axis {}, scales {}, zeros {}}}", *axis, scales, zero_points);
  return StrFormat("{{scale {:n}, zero {:n}}}", scales, zero_points);
}

std::string ToString(const TensorType& type) {
  return StrFormat("{}{}{}", type.dtype, type.shape,
                   type.quantization ? ToString(*type.quantization) : "");
}

}  // namespace lockstep
