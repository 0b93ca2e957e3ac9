// A target's accuracy contract: where, and why, it is held to less than the operator table demands.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "specs/op.h"

namespace lockstep {

struct Relaxation {
  enum class Kind : uint8_t {
    // Raises the budget of an element-wise function, or of softmax's exp and log, to `amount`.
    kUlps,
    // Allows a further absolute error of `amount`.
    kAbsolute,
    // Subnormal operands and results may count as zero.
    kFlushSubnormals,
    // Where the result may be NaN, it may be anything.
    kUnspecifiedNaN,
    // Sums and products may be accumulated in f16 or bf16, not in f32.
    kNarrowAccumulator,
  };
  static constexpr auto kKindNames = std::to_array<std::string_view>(
      {"ulps", "absolute", "flush_subnormals", "unspecified_nan", "narrow_accumulator"});

  Kind kind = Kind::kUlps;
  OpSet ops;
  DTypeSet dtypes;
  double amount = 0;
  std::string reason;

  bool operator==(const Relaxation&) const = default;
};

// What is demanded of one operator on one dtype.
struct Accuracy {
  double ulps = 0;
  double absolute = 0;
  bool flush_subnormals = false;
  bool unspecified_nan = false;
  bool narrow_accumulator = false;

  bool operator==(const Accuracy&) const = default;
};

struct Contract {
  std::vector<Relaxation> relaxations;

  Accuracy For(Op op, DType dtype) const;

  bool operator==(const Contract&) const = default;
};

}  // namespace lockstep
