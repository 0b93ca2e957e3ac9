// Faults that give no tensor, or not every time.
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "generators/random/random.h"
#include "tests/planted/faults.h"

namespace lockstep::planted {
namespace {

void SliceRefusesNegativeSteps(Sabotage& runtime) {
  runtime.Misread({Op::kSlice}, [](const Operation& slice) {
    for (int64_t step : slice.attributes.List(Attr::kSteps)) {
      if (step < 0) throw std::invalid_argument("stride must be positive");
    }
  });
}

void TanhSegfaults(Sabotage& runtime) {
  runtime.EditResult({Op::kTanh}, [](const Operation&, Operands, Scalars&) {
    std::fputs("tanh: table pointer \xff\x01 is null\n", stderr);
    std::raise(SIGSEGV);
  });
}

void FloorHangs(Sabotage& runtime) {
  runtime.EditResult({Op::kFloor}, [](const Operation&, Operands, Scalars&) {
    while (true) pause();
  });
}

void TopKExhaustsMemory(Sabotage& runtime) {
  runtime.EditResult({Op::kTopK}, [](const Operation&, Operands, Scalars& y) {
    constexpr size_t kEightGiB = size_t{8} << 30;
    y.reserve(kEightGiB / sizeof(Scalar));
  });
}

void SinIsFlaky(Sabotage& runtime) {
  runtime.EditResult({Op::kSin, kF32}, [](const Operation&, Operands, Scalars& y) {
    static Random race(0, 0);
    if (race.Chance(0.5)) y.front() = 2;
  });
}

void MatMulRefusesHighRanks(Sabotage& runtime) {
  runtime.Misread({Op::kMatMul}, [](const Operation& matmul) {
    if (matmul.results[0].rank() > 6) throw std::invalid_argument("too many dimensions");
  });
}

void RemainderTraps(Sabotage& runtime) {
  runtime.EditElements({Op::kRemainder, {DType::kI32, DType::kI64}},
                       [](Scalar a, Scalar b, Scalar right) {
                         if ((a == INT32_MIN || a == INT64_MIN) && b == -1) std::raise(SIGFPE);
                         return right;
                       });
}

}  // namespace

std::vector<PlantedFault> ProcessFaults() {
  using enum FindingKind;
  return {
      {"slice-refuses-negative-steps", kRefused, {"slice"}, SliceRefusesNegativeSteps},
      {"tanh-segfaults", kCrash, {"tanh"}, TanhSegfaults},
      {"floor-hangs", kTimeout, {"floor"}, FloorHangs},
      {"top-k-exhausts-memory", kMemory, {"top_k"}, TopKExhaustsMemory},
      {"sin-is-flaky", kValue, {"sin"}, SinIsFlaky},
      {"matmul-refuses-high-ranks", kRefused, {"matmul"}, MatMulRefusesHighRanks},
      {"remainder-traps", kCrash, {"remainder"}, RemainderTraps},
  };
}

}  // namespace lockstep::planted
