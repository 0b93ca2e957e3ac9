#include "runtime_under_test/kernels/epilogue.h"

namespace lockstep::runtime {

Epilogue::Epilogue(const Operation& operation, const InstructionSet& isa) {
  const bool by_row = operation.op != Op::kMatMul;
  for (const FusedOp& fused : operation.epilogue) {
    Stage& stage =
        stages_.emplace_back(ElementFunction(fused.op, fused.attributes, operation.dtype(), isa));
    for (size_t position : fused.operands) {
      const TensorType& type = operation.operands[position];
      const int64_t stride = type.element_count() == 1 ? 0 : BytesOf(type.dtype);
      stage.operands.push_back({position, by_row ? stride : 0, by_row ? 0 : stride});
    }
  }
}

void Epilogue::operator()(const Buffers& buffers, std::byte* sums, int64_t row, int64_t column,
                          int64_t count) const {
  for (const Stage& stage : stages_) {
    simd::Streams streams = {{{sums}}};
    for (size_t i = 0; i < stage.operands.size(); ++i) {
      const auto& [position, row_stride, column_stride] = stage.operands[i];
      streams[i + 1] = {buffers.operands[position] + row * row_stride + column * column_stride,
                        column_stride == 0};
    }
    stage.function(streams, sums, count);
  }
}

}  // namespace lockstep::runtime
