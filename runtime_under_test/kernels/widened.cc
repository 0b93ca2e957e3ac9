#include <algorithm>
#include <utility>

#include "runtime_under_test/kernels/conversion.h"
#include "runtime_under_test/kernels/factories.h"

namespace lockstep::runtime {
namespace {

// The wide copy, in scratch memory, of one operand or result.
struct WideCopy {
  size_t position;
  int64_t offset;
  int64_t count;
  Conversion conversion;
};

// Copies the pointers to the start of `memory`, where they can be changed.
template <class Pointer>
std::span<Pointer> Editable(std::span<const Pointer> pointers, std::byte* memory) {
  const std::span copy(reinterpret_cast<Pointer*>(memory), pointers.size());
  std::ranges::copy(pointers, copy.begin());
  return copy;
}

}  // namespace

DType WideDType(DType narrow) {
  if (HasFloatScalars(narrow)) return DType::kF32;
  if (!kPacked.contains(narrow)) return DType::kI32;
  return kSigned.contains(narrow) ? DType::kI8 : DType::kU8;
}

Kernel WidenedKernel(KernelFactory* factory, DTypeSet narrow, const Operation& operation,
                     const InstructionSet& isa) {
  // Scratch memory holds the inner kernel's pointers, the wide copies, and its own scratch.
  ScratchLayout layout;
  layout.Reserve((operation.operands.size() + operation.results.size()) * sizeof(void*));
  const auto widen = [&](std::vector<TensorType>& types, bool inward) {
    std::vector<WideCopy> copies;
    for (size_t i = 0; i < types.size(); ++i) {
      if (!narrow.contains(types[i].dtype)) continue;
      const DType stored = std::exchange(types[i].dtype, WideDType(types[i].dtype));
      const Overflow overflow = kPacked.contains(stored) ? Overflow::kSaturate : Overflow::kWrap;
      copies.push_back({i, layout.Reserve(types[i].byte_size()), types[i].element_count(),
                        inward ? Conversion(stored, types[i].dtype, isa)
                               : Conversion(types[i].dtype, stored, isa, overflow)});
    }
    return copies;
  };
  Operation wide = operation;
  std::vector<WideCopy> operand_copies = widen(wide.operands, true);
  std::vector<WideCopy> result_copies = widen(wide.results, false);
  Kernel inner = factory(wide, isa);
  const int64_t end = layout.bytes();

  return {[run = std::move(inner.run), before = std::move(operand_copies),
           after = std::move(result_copies), end](const Buffers& buffers) {
            std::byte* scratch = buffers.scratch;
            const auto operands = Editable(buffers.operands, scratch);
            const auto results = Editable(buffers.results, scratch + operands.size_bytes());
            for (const auto& [position, offset, count, convert] : before) {
              convert(operands[position], scratch + offset, count);
              operands[position] = scratch + offset;
            }
            for (const WideCopy& copy : after) results[copy.position] = scratch + copy.offset;
            run({operands, results, scratch + end, buffers.pool});
            for (const auto& [position, offset, count, convert] : after) {
              convert(scratch + offset, buffers.results[position], count);
            }
          },
          end + inner.scratch_bytes};
}

}  // namespace lockstep::runtime
