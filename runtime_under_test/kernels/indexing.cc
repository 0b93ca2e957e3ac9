// The gathers and scatters. An index that is out of range stands for the nearest end.
#include <algorithm>
#include <cstring>
#include <optional>

#include "runtime_under_test/kernels/conversion.h"
#include "runtime_under_test/kernels/factories.h"
#include "runtime_under_test/kernels/loop_nest.h"

namespace lockstep::runtime {
namespace {

int64_t Resolved(int64_t index, int64_t length) {
  return std::clamp<int64_t>(index < 0 ? index + length : index, 0, length - 1);
}

// Turns an operation's indices into the places in x that they pick, counted in slabs.
class Places {
 public:
  Places(const Operation& operation, const InstructionSet& isa)
      : position_(IndexOperand(operation.op).value()),
        count_(operation.operands[position_].element_count()),
        to_i64_(operation.operands[position_].dtype, DType::kI64, isa) {
    const Shape& x = operation.operands[0].shape;
    const Shape& indices = operation.operands[position_].shape;
    if (!operation.attributes.Find(Attr::kAxis)) {
      lengths_.assign(x.begin(), x.begin() + indices.back());
      slab_ = ElementCount(std::span(x).subspan(indices.back()));
      return;
    }
    const int64_t axis = operation.attributes.Int(Attr::kAxis);
    lengths_ = {x[axis]};
    if (operation.op == Op::kGather) {
      slab_ = AroundAxis(x, axis).inner;
      return;
    }
    Strides strides = DenseStrides(x);
    axis_stride_ = std::exchange(strides[axis], 0);
    other_axes_.emplace(indices, std::span(&strides, 1));
  }

  // In elements.
  int64_t slab() const { return slab_; }
  int64_t scratch_bytes() const { return count_ * BytesOf(DType::kI64); }

  std::span<const int64_t> operator()(const Buffers& buffers) const {
    to_i64_(buffers.operands[position_], buffers.scratch, count_);
    const std::span places(reinterpret_cast<int64_t*>(buffers.scratch), count_ / lengths_.size());
    const int64_t* index = places.data();
    for (int64_t& place : places) {
      int64_t flat = 0;
      for (int64_t length : lengths_) flat = flat * length + Resolved(*index++, length);
      place = flat;
    }
    if (other_axes_) AddOwnPositions(places.data());
    return places;
  }

 private:
  void AddOwnPositions(int64_t* place) const {
    const LoopNest::Loop& row = other_axes_->row();
    other_axes_->ForEachRow([&](const LoopNest::Offsets& offsets) {
      for (int64_t i = 0; i < row.count; ++i, ++place) {
        *place = *place * axis_stride_ + offsets[0] + i * row.steps[0];
      }
    });
  }

  size_t position_;
  int64_t count_;
  Conversion to_i64_;
  // Of the axes that one place has indices for.
  Ints lengths_;
  int64_t slab_ = 1;
  // For the operators that pick single elements.
  int64_t axis_stride_ = 0;
  std::optional<LoopNest> other_axes_;
};

}  // namespace

Kernel GatherKernel(const Operation& operation, const InstructionSet& isa) {
  const TensorType& x = operation.operands[0];
  // A plain gather picks the same places again for each index of the axes before its own.
  const int64_t repeats = operation.op == Op::kGather
                              ? AroundAxis(x.shape, operation.attributes.Int(Attr::kAxis)).outer
                              : 1;
  const Places find(operation, isa);
  return {[=, slab = find.slab() * BytesOf(x.dtype), from_bytes = x.byte_size() / repeats,
           to_bytes = operation.results[0].byte_size() / repeats](const Buffers& buffers) {
            const std::span<const int64_t> places = find(buffers);
            for (int64_t i = 0; i < repeats; ++i) {
              PickSlabs(buffers.operands[0] + i * from_bytes, places, slab,
                        buffers.results[0] + i * to_bytes);
            }
          },
          find.scratch_bytes()};
}

Kernel ScatterKernel(const Operation& operation, const InstructionSet& isa) {
  // In the order of Reduction.
  constexpr auto kRoutines =
      std::to_array<std::string_view>({"", "add", "mul", "maximum", "minimum"});
  const std::string_view name = kRoutines[operation.attributes.Chosen<size_t>(Attr::kReduction)];
  const TensorType& x = operation.operands[0];
  const Places find(operation, isa);
  return {[=, combine = name.empty() ? nullptr : isa.maps.Find(name, x.dtype),
           slab = find.slab() * BytesOf(x.dtype), bytes = x.byte_size()](const Buffers& buffers) {
            std::memcpy(buffers.results[0], buffers.operands[0], bytes);
            const std::byte* update = buffers.operands[1];
            for (int64_t place : find(buffers)) {
              std::byte* to = buffers.results[0] + place * slab;
              if (combine) {
                combine({{{to}, {update}}}, to, find.slab());
              } else {
                std::memcpy(to, update, slab);
              }
              update += slab;
            }
          },
          find.scratch_bytes()};
}

}  // namespace lockstep::runtime
