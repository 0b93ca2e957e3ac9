// What the passes need to know about matmul and conv.
#pragma once

#include "runtime_under_test/kernels/aligned_bytes.h"

namespace lockstep::runtime {

// Whether a conv is faster with its channels last, and has a kernel for that.
bool SuitsChannelsLast(const Operation& conv);

// With fewer, the transforms cost what Winograd's algorithm saves.
inline constexpr int64_t kFewestWinogradChannels = 8;
bool SuitsWinograd(const Operation& conv);

// Whether its tiles can quantise the result of this product.
bool TakesQuantize(const Operation& product, const InstructionSet& isa);

// Whether PackWeights may be called.
bool TakesPackedWeights(const Operation& operation);

struct PackedWeights {
  int64_t size;
  AlignedBytes bytes;
};

// The second operand in the layout and the dtype that the operation's kernel computes in.
PackedWeights PackWeights(Operation operation, const std::byte* weights, const InstructionSet& isa);

// Whether a block_matmul can run on its codes, as two operations. The first has its weights as
// operands, and packs them into so many bytes. The second is a matmul with a `block_size`.
bool HasBlockKernel(const Operation& block_matmul);
int64_t PackedBlockBytes(const Operation& block_matmul);

}  // namespace lockstep::runtime
