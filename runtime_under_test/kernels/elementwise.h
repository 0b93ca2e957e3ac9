#pragma once

#include <array>
#include <vector>

#include "runtime_under_test/kernels/conversion.h"
#include "runtime_under_test/kernels/loop_nest.h"
#include "specs/ops/op.h"

namespace lockstep::runtime {

// The routine of an element-wise operator, with its attributes bound.
class ElementFunction {
 public:
  ElementFunction(Op op, const Attributes& attributes, DType dtype, const InstructionSet& isa);

  void operator()(simd::Streams operands, void* result, int64_t count) const {
    if (swaps_) std::swap(operands[0], operands[1]);
    for (size_t i = 0; i < constants_.size(); ++i) operands[i + 1] = constants_[i].Repeated();
    routine_(operands, result, count);
  }

 private:
  simd::MapRoutine* routine_;
  bool swaps_;
  // The routine's operands after the first.
  std::vector<Numbers> constants_;
};

// Walks operands that are broadcast to the shape of a dense result.
class BroadcastLoop {
 public:
  BroadcastLoop(const std::vector<TensorType>& operands, const TensorType& result);

  // Calls what is, or acts as, a map routine on each row.
  template <class Function>
  void operator()(const Function& function, std::span<const std::byte* const> operands,
                  std::byte* result) const {
    const LoopNest::Loop& row = nest_.row();
    nest_.ForEachRow([&](const LoopNest::Offsets& offsets) {
      simd::Streams streams;
      for (size_t i = 0; i < operands.size(); ++i) {
        streams[i] = {operands[i] + offsets[i] * sizes_[i], row.steps[i] == 0};
      }
      function(streams, result, row.count);
      result += row.count * result_size_;
    });
  }

 private:
  LoopNest nest_;
  LoopNest::Offsets sizes_ = {};
  int64_t result_size_;
};

// A map routine over whole tensors, as one stage of a larger kernel.
class TensorMap {
 public:
  TensorMap(simd::MapRoutine* routine, const std::vector<TensorType>& operands,
            const TensorType& result)
      : routine_(routine), loop_(operands, result) {}

  void operator()(std::initializer_list<const std::byte*> operands, std::byte* result) const {
    loop_(routine_, operands, result);
  }

 private:
  simd::MapRoutine* routine_;
  BroadcastLoop loop_;
};

}  // namespace lockstep::runtime
