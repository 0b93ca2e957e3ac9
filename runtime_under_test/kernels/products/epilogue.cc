#include "runtime_under_test/kernels/products/epilogue.h"

namespace lockstep::runtime {

Epilogue::Epilogue(const Operation& operation, size_t skipped, const InstructionSet& isa) {
  const bool filters_are_rows = operation.op != Op::kMatMul && !operation.channels_last;
  const int64_t columns = operation.results[0].shape.back();
  for (const FusedOp& fused : std::span(operation.epilogue).subspan(skipped)) {
    Stage& stage = stages_.emplace_back(
        ElementFunction(fused.op, fused.attributes, operation.sums_dtype(), isa));
    for (size_t position : fused.operands) {
      const TensorType& type = operation.operands[position];
      Operand& operand = stage.operands.emplace_back(position);
      if (type.element_count() == 1) continue;
      (filters_are_rows ? operand.row_stride : operand.column_stride) = BytesOf(type.dtype);
      if (!filters_are_rows && type.element_count() > columns)
        operand.row_stride = columns * BytesOf(type.dtype);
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
