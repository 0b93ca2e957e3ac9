// Whole tensors to and from their stored integers.
#pragma once

#include "runtime_under_test/kernels/elementwise.h"

namespace lockstep::runtime {

// Of a tensor that is quantised as a whole.
inline double ScaleOf(const TensorType& type) { return type.quantization->scales[0]; }
inline double ZeroPointOf(const TensorType& type) {
  return static_cast<double>(type.quantization->zero_points[0]);
}

inline TensorType PlainAs(DType dtype, const TensorType& type) { return {dtype, type.shape}; }

// Gives q - zero_point, in i64 or, from 8 bits, in i32.
class Centring {
 public:
  Centring(const TensorType& stored, DType wide, const InstructionSet& isa);

  void operator()(const std::byte* from, std::byte* to) const {
    map_({from, zero_points_.data()}, to);
  }

 private:
  Numbers zero_points_;
  TensorMap map_;
};

// Goes between a quantised tensor of whole bytes and f32.
class Scaling {
 public:
  static Scaling Dequantizing(const TensorType& stored, const InstructionSet& isa);
  // With no rule, ties go to even.
  static Scaling Quantizing(const TensorType& stored, Ties ties, const InstructionSet& isa);

  void operator()(const std::byte* from, std::byte* to) const {
    map_({from, scales_.data(), zero_points_.data()}, to);
  }

 private:
  Scaling(std::string_view routine, const TensorType& stored, DType from, DType to,
          const InstructionSet& isa);

  Numbers scales_;
  Numbers zero_points_;
  TensorMap map_;
};

}  // namespace lockstep::runtime
