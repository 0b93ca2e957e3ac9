// Faults in float matmul and convolution.
#include <algorithm>
#include <cmath>

#include "runtime_under_test/kernels/loop_nest.h"
#include "specs/types/scalars.h"
#include "tests/planted/faults.h"

namespace lockstep::planted {
namespace {

void MatMulThroughBF16(Sabotage& runtime) {
  runtime.EditOperand({Op::kMatMul, kF32}, [](const Operation&, Scalars& x) {
    for (Scalar& value : x) value = RoundToFloat(value, DType::kBF16);
  });
}

void MatMulStopsAtCacheBlock(Sabotage& runtime) {
  runtime.EditOperand({Op::kMatMul, kF32}, [](const Operation& matmul, Scalars& x) {
    for (size_t i = 0; i < x.size(); ++i) {
      if (i % matmul.operands[0].shape.back() >= 256) x[i] = 0;
    }
  });
}

// A kernel that works in blocks, and loses a term in the last of several.
template <size_t kTerms>
void MatMulDropsLastTerm(Sabotage& runtime) {
  runtime.EditOperand({Op::kMatMul, kF32}, [](const Operation& matmul, Scalars& x) {
    const size_t depth = matmul.operands[0].shape.back();
    for (size_t i = depth - 1; depth > kTerms && i < x.size(); i += depth) x[i] = 0;
  });
}

// A conv's data around its channels, in either layout.
runtime::AroundAxis Channels(const Operation& conv) {
  return {conv.operands[0].shape, conv.channels_last ? conv.operands[0].rank() - 1 : 1};
}

void GroupsShareFirstChannels(Sabotage& runtime) {
  runtime.EditOperand({Op::kConv}, [](const Operation& conv, Scalars& x) {
    const size_t all = Channels(conv).length * Channels(conv).inner;
    const size_t group = all / conv.attributes.Int(Attr::kGroups);
    for (size_t i = 0; i < x.size(); ++i) x[i] = x[i / all * all + i % all % group];
  });
}

void MatMulAccumulatesInF16(Sabotage& runtime) {
  runtime.EditResult(
      {Op::kMatMul, {DType::kF16}}, [](const Operation& matmul, Operands in, Scalars& y) {
        if (matmul.packed_weights || !matmul.epilogue.empty() || matmul.operands[1].rank() > 2)
          return;
        const size_t depth = matmul.operands[1].shape[0];
        const size_t columns = matmul.operands[1].shape[1];
        for (size_t i = 0; i < y.size(); ++i) {
          y[i] = 0;
          for (size_t k = 0; k < depth; ++k) {
            const Scalar term = in[0][i / columns * depth + k] * in[1][k * columns + i % columns];
            y[i] = RoundToFloat(y[i] + term, DType::kF16);
          }
        }
      });
}

void ConvFiftyUlps(Sabotage& runtime) {
  runtime.EditResult({Op::kConv, kF32}, [](const Operation&, Operands, Scalars& y) {
    for (Scalar& value : y) value *= 1 + 50 * 0x1p-24;
  });
}

void ConvThroughF16(Sabotage& runtime) {
  runtime.EditOperand({Op::kConv, kF32}, [](const Operation&, Scalars& x) {
    for (Scalar& value : x) value = RoundToFloat(value, DType::kF16);
  });
}

// Only a sum this long hides a lost term within its rounding errors.
void LongConvDropsLastChannel(Sabotage& runtime) {
  runtime.EditOperand({Op::kConv, kF32}, [](const Operation& conv, Scalars& x) {
    if (ElementCount(std::span(conv.weights().shape).subspan(1)) <= 512) return;
    const auto [outer, channels, inner] = Channels(conv);
    for (size_t i = x.size() - x.size() / conv.operands[0].shape[0]; i < x.size(); ++i) {
      if (i / inner % channels == channels - 1) x[i] = 0;
    }
  });
}

template <size_t kChannels>
void ConvDropsLastChannel(Sabotage& runtime) {
  runtime.EditOperand({Op::kConv, kF32}, [](const Operation& conv, Scalars& x) {
    const auto [outer, channels, inner] = Channels(conv);
    for (size_t i = 0; channels > kChannels && i < x.size(); ++i) {
      if (i / inner % channels == channels - 1) x[i] = 0;
    }
  });
}

void ConvSpreadsNaN(Sabotage& runtime) {
  runtime.EditResult({Op::kConv, {DType::kBF16}}, [](const Operation&, Operands, Scalars& y) {
    for (size_t i = 1; i < y.size(); ++i) {
      if (std::isnan(y[i])) y[i - 1] = y[i];
    }
  });
}

}  // namespace

std::vector<PlantedFault> ProductFaults() {
  using enum FindingKind;
  return {
      {"matmul-through-bf16", kValue, {"matmul"}, MatMulThroughBF16},
      {"matmul-stops-at-cache-block", kValue, {"matmul"}, MatMulStopsAtCacheBlock, "", true},
      {"matmul-past-256-terms", kValue, {"matmul"}, MatMulDropsLastTerm<256>, "", true},
      {"matmul-past-1024-terms", kValue, {"matmul"}, MatMulDropsLastTerm<1024>, "", true},
      {"matmul-past-4096-terms", kValue, {"matmul"}, MatMulDropsLastTerm<4096>, "", true},
      {"conv-past-64-channels", kValue, {"conv"}, ConvDropsLastChannel<64>, "", true},
      {"conv-past-512-channels", kValue, {"conv"}, ConvDropsLastChannel<512>, "", true},
      {"groups-share-first-channels", kValue, {"conv"}, GroupsShareFirstChannels},
      {"matmul-accumulates-in-f16", kValue, {"matmul"}, MatMulAccumulatesInF16},
      {"conv-50-ulps", kValue, {"conv"}, ConvFiftyUlps},
      {"conv-through-f16", kValue, {"conv"}, ConvThroughF16},
      {"long-conv-drops-last-channel", kValue, {"conv"}, LongConvDropsLastChannel, "", true},
      {"conv-spreads-nan", kValue, {"conv"}, ConvSpreadsNaN},
  };
}

}  // namespace lockstep::planted
