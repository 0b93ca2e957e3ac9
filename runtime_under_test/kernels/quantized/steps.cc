#include "runtime_under_test/kernels/quantized/steps.h"

#include "runtime_under_test/kernels/factories.h"

namespace lockstep::runtime {
namespace {

// The type in which a tensor's scales or zero points broadcast against it.
TensorType ParameterType(const TensorType& stored, DType dtype) {
  const std::optional<int64_t> axis = stored.quantization->axis;
  if (!axis) return {dtype};
  Shape shape(stored.rank() - *axis, 1);
  shape[0] = stored.shape[*axis];
  return {dtype, shape};
}

DType ZeroPointDType(const TensorType& stored) {
  return BitsOf(stored.dtype) == 32 ? DType::kF64 : DType::kF32;
}

Numbers NumbersOf(const auto& values, DType dtype, const InstructionSet& isa) {
  return {std::vector<double>(values.begin(), values.end()), dtype, isa};
}

Kernel ScalingKernel(Scaling scaling) {
  return {[scaling = std::move(scaling)](const Buffers& buffers) {
    scaling(buffers.operands[0], buffers.results[0]);
  }};
}

}  // namespace

Centring::Centring(const TensorType& stored, DType wide, const InstructionSet& isa)
    : zero_points_(NumbersOf(stored.quantization->zero_points, wide, isa)),
      map_(isa.maps.Find(wide == DType::kI32 ? "centre_i32" : "centre_i64", stored.dtype),
           {stored, ParameterType(stored, wide)}, PlainAs(wide, stored)) {}

Scaling::Scaling(std::string_view routine, const TensorType& stored, DType from, DType to,
                 const InstructionSet& isa)
    : scales_(NumbersOf(stored.quantization->scales, DType::kF32, isa)),
      zero_points_(NumbersOf(stored.quantization->zero_points, ZeroPointDType(stored), isa)),
      map_(isa.maps.Find(routine, stored.dtype),
           {PlainAs(from, stored), ParameterType(stored, DType::kF32),
            ParameterType(stored, ZeroPointDType(stored))},
           PlainAs(to, stored)) {}

Scaling Scaling::Dequantizing(const TensorType& stored, const InstructionSet& isa) {
  return {"dequantize", stored, stored.dtype, DType::kF32, isa};
}

Scaling Scaling::Quantizing(const TensorType& stored, Ties ties, const InstructionSet& isa) {
  return {ties == Ties::kAway ? "quantize_away" : "quantize", stored, DType::kF32, stored.dtype,
          isa};
}

Kernel QuantizeKernel(const Operation& operation, const InstructionSet& isa) {
  const auto ties = operation.attributes.Chosen<Ties>(Attr::kTies);
  return ScalingKernel(Scaling::Quantizing(operation.results[0], ties, isa));
}

Kernel DequantizeKernel(const Operation& operation, const InstructionSet& isa) {
  return ScalingKernel(Scaling::Dequantizing(operation.operands[0], isa));
}

}  // namespace lockstep::runtime
