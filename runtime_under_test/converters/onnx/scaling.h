// Scales and zero points that an operator takes as inputs.
#pragma once

#include "runtime_under_test/converters/common/term.h"
#include "runtime_under_test/converters/onnx/call.h"

namespace lockstep::runtime::onnx_reader {

inline constexpr DTypeSet kBytes = {DType::kI8, DType::kU8};

// A scale or a zero point, shaped to broadcast: a list lies along `axis`, which counts from the
// end.
Term Along(Importer& to, ValueId parameter, int64_t axis);

// An input less the zero point that is another input, in i32.
ValueId Centred(Call& call, size_t input, size_t zero, int64_t axis);

// With the node's attributes `saturate` and `round_mode`.
ValueId ToMinifloat(Call& call, ValueId x, DType dtype);

// The scale and the zero point that inputs `first` and `first + 1` give to values of this shape.
class Scaling {
 public:
  Scaling(Call& call, size_t first, Shape shape, DType dtype, int64_t axis = 1, int64_t block = 0);

  ValueId Dequantize(ValueId x) const;
  // The division is done in `precision`.
  ValueId Quantize(ValueId x, DType precision = DType::kF32) const;
  Term Quotient(ValueId x, DType precision) const;

 private:
  // None where our types cannot hold it: by blocks, computed from the inputs, or not positive.
  std::optional<Quantization> Fixed() const;
  // With an entry for each element.
  Term Spread(ValueId parameter, DType dtype) const;

  Importer& to_;
  Shape shape_;
  ValueId scale_;
  ValueId zero_;
  int64_t axis_;
  int64_t block_;
};

}  // namespace lockstep::runtime::onnx_reader
