// A target's accuracy contract: where, and why, it is held to less than the operator table demands.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "specs/ops/op.h"

namespace lockstep {

struct Relaxation {
  enum class Kind : uint8_t {
    // Raises the budget of an element-wise function, of softmax's exp and log, or of a norm's root,
    // to `amount`. For dequantize it applies to q * scale and zero_point * scale before they
    // cancel.
    kUlps,
    // Allows a further absolute error of `amount`.
    kAbsolute,
    // Subnormal operands and results may count as zero.
    kFlushSubnormals,
    // Where the result may be NaN, it may be anything.
    kUnspecifiedNaN,
    // Partial sums and other intermediate results may be held in f16 or bf16, not in f32.
    kNarrowAccumulator,
    // A quantised result may be off by `amount` more steps.
    kSteps,
    // Requantisation follows TFLite's fixed-point arithmetic bit for bit, in its default build or
    // with TFLITE_SINGLE_ROUNDING. Either may miss the nearest integer.
    kDoubleRounding,
    kSingleRounding,
    // i64, u64, f64 and c128 are held in half the bits, from the inputs on; an integer input wraps.
    kNarrowed,
    // An infinite result may be the largest finite number of that sign.
    kClampedInfinity,
    // Where an operand or the result may be infinite or NaN, the result may be anything.
    kUnspecifiedInfinity,
    // A mean may divide each term before it adds them, so that it is not exact on whole numbers.
    kDividedTerms,
    // A 3x3 convolution of stride 1 over `amount` channels or more may use Winograd's F(2x2, 3x3).
    kWinograd,
    // A square convolution of stride 1 over `amount` channels or more may use Winograd's algorithm
    // on
    // tiles of up to 8 by 8 pixels.
    kLargeWinograd,
    // The lowest integer over -1 may give the highest, and not wrap.
    kSaturatedQuotient,
    // A norm may take its variance as E[x^2] - E[x]^2.
    kVarianceFromSquares,
    // Two quantisations in a row may become one, over the range that they share.
    kMergedQuantization,
    // A product between dequantize and quantize may quantise its constant weights and bias.
    kRoundedWeights,
    // A result whose magnitude reaches `amount` may be infinite.
    kEarlyOverflow,
    // sin and cos may take whole turns off their operand with 2 pi held in two floats, which works
    // up to a magnitude of `amount`.
    kShortReduction,
    // local_response_norm may slide one sum along the channels, adding and subtracting squares.
    kRunningSum,
  };
  static constexpr auto kKindNames = std::to_array<std::string_view>({"ulps",
                                                                      "absolute",
                                                                      "flush_subnormals",
                                                                      "unspecified_nan",
                                                                      "narrow_accumulator",
                                                                      "steps",
                                                                      "double_rounding",
                                                                      "single_rounding",
                                                                      "narrowed",
                                                                      "clamped_infinity",
                                                                      "unspecified_infinity",
                                                                      "divided_terms",
                                                                      "winograd",
                                                                      "large_winograd",
                                                                      "saturated_quotient",
                                                                      "variance_from_squares",
                                                                      "merged_quantization",
                                                                      "rounded_weights",
                                                                      "early_overflow",
                                                                      "short_reduction",
                                                                      "running_sum"});

  Kind kind = Kind::kUlps;
  OpSet ops;
  DTypeSet dtypes;
  double amount = 0;
  std::string reason;

  bool operator==(const Relaxation&) const = default;
};

enum class Requantization : uint8_t { kNearest, kDoubleRounding, kSingleRounding };

// The operators for which TFLite's fixed-point arithmetic is defined.
inline constexpr OpSet kFixedPointOps = {Op::kRequantize, Op::kAdd,  Op::kSub,          Op::kMul,
                                         Op::kMatMul,     Op::kConv, Op::kConvTranspose};

// What a mobile converter makes of a dtype.
constexpr DType Narrowed(DType dtype) {
  if (dtype == DType::kI64) return DType::kI32;
  if (dtype == DType::kU64) return DType::kU32;
  if (dtype == DType::kF64) return DType::kF32;
  return dtype == DType::kC128 ? DType::kC64 : dtype;
}

// What is demanded of one operator on one dtype.
struct Accuracy {
  double ulps = 0;
  double absolute = 0;
  bool flush_subnormals = false;
  bool unspecified_nan = false;
  bool narrow_accumulator = false;
  bool narrowed = false;
  bool clamped_infinity = false;
  bool unspecified_infinity = false;
  bool divided_terms = false;
  double steps = 0;
  // The fewest channels of a convolution that may use Winograd's algorithm.
  std::optional<double> winograd_channels;
  Requantization requantization = Requantization::kNearest;
  std::optional<double> large_winograd_channels;
  bool saturated_quotient = false;
  bool variance_from_squares = false;
  std::optional<double> overflows_from;
  std::optional<double> reduces_up_to;
  bool running_sum = false;
  // For a composite: the relaxations that concern a step of its decomposition.
  std::vector<Relaxation> of_steps;

  bool operator==(const Accuracy&) const = default;
};

struct Contract {
  std::vector<Relaxation> relaxations;

  Accuracy For(Op op, DType dtype) const;
  // For the kinds that concern several nodes together, and so are no part of one's Accuracy.
  bool Allows(Relaxation::Kind kind, Op op, DType dtype) const;

  // The contract of the steps of a composite on that dtype. What relaxes the composite relaxes each
  // step, but for an absolute error, which is its result's.
  Contract Within(Op composite, DType dtype) const;

  bool operator==(const Contract&) const = default;
};

}  // namespace lockstep
