// The operators that move elements in a fixed pattern. Each is a list of strided copies.
#include <cstring>
#include <utility>

#include "runtime_under_test/kernels/factories.h"
#include "runtime_under_test/kernels/loop_nest.h"

namespace lockstep::runtime {
namespace {

// Elements of one buffer. Buffers are numbered through the operands and on through the results.
struct View {
  size_t buffer;
  Strides strides = {};
  int64_t offset = 0;
};

class Copies {
 public:
  explicit Copies(DType dtype) : size_(BytesOf(dtype)) {}

  Copies& Add(const Shape& shape, const View& from, const View& to) {
    if (ElementCount(shape) == 0) return *this;
    LoopNest nest(shape, std::array{from.strides, to.strides});
    // A row of a few channels would spend its time starting and stopping.
    if (nest.row().count < 8) nest.PutLongerLoopInside();
    copies_.push_back({std::move(nest), from.buffer, from.offset, to.buffer, to.offset});
    return *this;
  }

  void operator()(const Buffers& buffers) const {
    const size_t operands = buffers.operands.size();
    for (const Copy& copy : copies_) {
      const std::byte* from = copy.from < operands ? buffers.operands[copy.from]
                                                   : buffers.results[copy.from - operands];
      std::byte* to = buffers.results[copy.to - operands];
      const LoopNest::Loop& row = copy.nest.row();
      copy.nest.ForEachRow([&](const LoopNest::Offsets& offsets) {
        CopyRow(from + (copy.from_offset + offsets[0]) * size_, row.steps[0],
                to + (copy.to_offset + offsets[1]) * size_, row.steps[1], row.count, size_);
      });
    }
  }

 private:
  struct Copy {
    LoopNest nest;
    size_t from;
    int64_t from_offset;
    size_t to;
    int64_t to_offset;
  };

  int64_t size_;
  std::vector<Copy> copies_;
};

View OperandView(const Operation& operation, size_t i) {
  return {i, DenseStrides(operation.operands[i].shape)};
}

View ResultView(const Operation& operation, size_t i = 0) {
  return {operation.operands.size() + i, DenseStrides(operation.results[i].shape)};
}

// The kernel whose one result is a view of its operand.
Kernel Materialize(const Operation& operation, const View& view) {
  const TensorType& result = operation.results[0];
  return {std::move(Copies(result.dtype).Add(result.shape, view, ResultView(operation)))};
}

// One part of each element of a complex tensor, counted in scalars.
View ComplexPartOf(View complex, int64_t part) {
  for (int64_t& stride : complex.strides) stride *= 2;
  complex.offset = part;
  return complex;
}

// The position that padding at `first` repeats, and the step to the one that the next repeats.
std::pair<int64_t, int64_t> PadSource(PadMode mode, int64_t first, int64_t length) {
  const int64_t edge = first < 0 ? 0 : length - 1;
  const int64_t outward = first < 0 ? -1 : 1;
  if (mode == PadMode::kReflect) return {2 * edge - first, -1};
  if (mode == PadMode::kSymmetric) return {2 * edge + outward - first, -1};
  if (mode == PadMode::kWrap) return {first - outward * length, 1};
  return {edge, 0};
}

}  // namespace

Kernel CopyKernel(const Operation& operation, const InstructionSet& /*isa*/) {
  return {[bytes = operation.results[0].byte_size()](const Buffers& buffers) {
    std::memcpy(buffers.results[0], buffers.operands[0], bytes);
  }};
}

Kernel StridedTransposeKernel(const Operation& operation, const InstructionSet& /*isa*/) {
  const Ints& permutation = operation.attributes.List(Attr::kPermutation);
  const View x = OperandView(operation, 0);
  View permuted = x;
  for (size_t i = 0; i < permutation.size(); ++i) permuted.strides[i] = x.strides[permutation[i]];
  return Materialize(operation, permuted);
}

Kernel BroadcastKernel(const Operation& operation, const InstructionSet& /*isa*/) {
  return Materialize(
      operation, {0, BroadcastStrides(operation.operands[0].shape, operation.results[0].rank())});
}

Kernel SliceKernel(const Operation& operation, const InstructionSet& /*isa*/) {
  const Ints& starts = operation.attributes.List(Attr::kStarts);
  const Ints& steps = operation.attributes.List(Attr::kSteps);
  View view = OperandView(operation, 0);
  for (size_t axis = 0; axis < starts.size(); ++axis) {
    view.offset += starts[axis] * view.strides[axis];
    if (!steps.empty()) view.strides[axis] *= steps[axis];
  }
  return Materialize(operation, view);
}

Kernel ConcatKernel(const Operation& operation, const InstructionSet& /*isa*/) {
  const int64_t axis = operation.attributes.Int(Attr::kAxis);
  Copies copies(operation.dtype());
  View whole = ResultView(operation);
  for (size_t i = 0; i < operation.operands.size(); ++i) {
    const Shape& piece = operation.operands[i].shape;
    copies.Add(piece, OperandView(operation, i), whole);
    whole.offset += piece[axis] * whole.strides[axis];
  }
  return {std::move(copies)};
}

Kernel SplitKernel(const Operation& operation, const InstructionSet& /*isa*/) {
  const int64_t axis = operation.attributes.Int(Attr::kAxis);
  Copies copies(operation.dtype());
  View whole = OperandView(operation, 0);
  for (size_t i = 0; i < operation.results.size(); ++i) {
    const Shape& piece = operation.results[i].shape;
    copies.Add(piece, whole, ResultView(operation, i));
    whole.offset += piece[axis] * whole.strides[axis];
  }
  return {std::move(copies)};
}

// Copies x into the middle of the result, and then grows that block along one axis after another.
Kernel PadKernel(const Operation& operation, const InstructionSet& /*isa*/) {
  const Ints& pads = operation.attributes.List(Attr::kPads);
  const auto mode = operation.attributes.Chosen<PadMode>(Attr::kMode);
  Shape shape = operation.operands[0].shape;
  View block = ResultView(operation);
  for (size_t axis = 0; axis < shape.size(); ++axis)
    block.offset += pads[axis] * block.strides[axis];
  Copies copies(operation.dtype());
  copies.Add(shape, OperandView(operation, 0), block);

  for (size_t axis = shape.size(); axis-- > 0;) {
    const int64_t length = shape[axis];
    const int64_t stride = block.strides[axis];
    // Fills `count` positions from `first`, which lie beyond one end of the block.
    const auto extend = [&](int64_t first, int64_t count) {
      const auto [source, step] = PadSource(mode, first, length);
      View from = block;
      View to = block;
      from.offset += source * stride;
      from.strides[axis] = step * stride;
      to.offset += first * stride;
      shape[axis] = count;
      copies.Add(shape, mode == PadMode::kConstant ? View{1} : from, to);
    };
    extend(-pads[axis], pads[axis]);
    extend(length, pads[shape.size() + axis]);
    shape[axis] = operation.results[0].shape[axis];
    block.offset -= pads[axis] * stride;
  }
  return {std::move(copies)};
}

// Both tensors are walked as [N, C, blocks, place in the block, blocks, place in the block...].
Kernel BlockMoveKernel(const Operation& operation, const InstructionSet& /*isa*/) {
  const Op op = operation.op;
  const bool from_space = op == Op::kSpaceToDepth || op == Op::kSpaceToBatch;
  const Shape& space = (from_space ? operation.operands : operation.results)[0].shape;
  const Strides stacked =
      DenseStrides((from_space ? operation.results : operation.operands)[0].shape);
  const Ints& block = operation.attributes.List(Attr::kBlock);

  Shape shape = {space[0], space[1]};
  Strides strides = {stacked[0], stacked[1]};
  // The stride of what lies outside the places in a block.
  int64_t stride = ElementCount(block) * stacked[1];
  if (op == Op::kSpaceToBatch || op == Op::kBatchToSpace) {
    stride = ElementCount(space);
  } else if (operation.attributes.Flag(Attr::kBlocksFirst)) {
    stride = stacked[0];
  } else {
    strides[1] = stride;
  }
  for (size_t i = 0; i < block.size(); ++i) {
    stride /= block[i];
    strides[shape.size()] = stacked[i + 2];
    strides[shape.size() + 1] = stride;
    shape.insert(shape.end(), {space[i + 2] / block[i], block[i]});
  }
  const Strides dense = DenseStrides(shape);
  return {std::move(
      Copies(operation.dtype())
          .Add(shape, {0, from_space ? dense : strides}, {1, from_space ? strides : dense}))};
}

Kernel ComplexPartKernel(const Operation& operation, const InstructionSet& /*isa*/) {
  return Materialize(operation,
                     ComplexPartOf(OperandView(operation, 0), operation.op == Op::kImag ? 1 : 0));
}

Kernel ComplexKernel(const Operation& operation, const InstructionSet& /*isa*/) {
  const Shape& shape = operation.results[0].shape;
  Copies copies(operation.dtype());
  for (size_t part = 0; part < 2; ++part) {
    copies.Add(shape, {part, BroadcastStrides(operation.operands[part].shape, shape.size())},
               ComplexPartOf(ResultView(operation), part));
  }
  return {std::move(copies)};
}

}  // namespace lockstep::runtime
