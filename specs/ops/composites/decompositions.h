// The functions that the rows of table.cc name. Private to this folder.
#pragma once

#include "specs/ops/decomposition.h"
#include "specs/ops/rules.h"

namespace lockstep::composites {

using Decompose = void(Decomposition& d);
using Derive = void(Sizes& sizes, const Attributes& attributes);

// attention.cc
Decompose Attention, RotaryEmbedding, TensorScatter;
Derive AttentionSizes, TensorScatterSizes;
// sequences.cc
Decompose LinearAttention, CausalConv, Dft;
Derive CausalConvSizes;
// recurrent.cc
Decompose Recurrent;
void SetRecurrentSizes(Sizes& sizes, const Attributes& attributes, int64_t gates);
template <int64_t kGates>
void RecurrentSizes(Sizes& sizes, const Attributes& attributes) {
  SetRecurrentSizes(sizes, attributes, kGates);
}
// einsum.cc
Decompose Einsum;
// blocks.cc
Decompose QuantizeBlocks, DequantizeBlocks, BlockMatMul, BlockGather, DynamicMatMul;
Derive BlockSizes;
// fused.cc
Decompose SkipNorm, EmbedLayerNorm, BiasGelu, QuickGelu;

// The attribute `scale`, or for 0 its default, 1 / sqrt(D).
double ScaleOf(const Decomposition& d);
// How many of the H query heads share each of the G key heads.
int64_t HeadsPerGroup(const Decomposition& d);

}  // namespace lockstep::composites
