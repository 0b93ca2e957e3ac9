// The speed of one thread's f32 matmul on each instruction set, as a share of that set's peak rate
// of multiply-adds. Both are timed in turn, in CPU time, and the medians are compared. The matmul
// is a whole Plan::Run of two inputs, so it includes packing and the copy of the result.
// Work on a core's other hardware thread slows loads more than it slows the peak, so the fastest
// rounds are compared too.
#include <algorithm>
#include <ctime>
#include <print>
#include <vector>

#include "runtime_under_test/runtime.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tests/benchmarks/gemm_benchmark.cc"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle)
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lockstep::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Does about that many multiply-adds on registers, in enough chains to hide their latency.
float MultiplyAdd(int64_t count, float factor) {
  const hn::ScalableTag<float> d;
  std::array<hn::Vec<decltype(d)>, 14> chains;
  for (size_t i = 0; i < chains.size(); ++i) chains[i] = hn::Iota(d, i);
  const auto step = hn::Set(d, factor);
  for (int64_t done = 0; done < count; done += chains.size() * hn::Lanes(d)) {
#pragma GCC unroll 14
    for (auto& chain : chains) chain = hn::MulAdd(chain, step, step);
  }
  auto total = hn::Zero(d);
#pragma GCC unroll 14
  for (const auto& chain : chains) total = hn::Add(total, chain);
  return hn::ReduceSum(d, total);
}

}  // namespace
}  // namespace lockstep::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lockstep {
namespace {

HWY_EXPORT(MultiplyAdd);

constexpr int kRounds = 41;

double CpuSeconds(auto work) {
  const auto now = [] {
    timespec time = {};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
  };
  const double start = now();
  work();
  return now() - start;
}

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

void Compare(const std::string& isa, int64_t size) {
  Tensor matrix({DType::kF32, {size, size}});
  for (int i = 0; float& element : matrix.As<float>()) element = static_cast<float>(i++ % 17) / 7;
  const std::vector inputs = {matrix, matrix};
  GraphBuilder builder;
  const ValueId product =
      builder.Add(Op::kMatMul, {builder.AddInput(matrix.type()), builder.AddInput(matrix.type())});
  runtime::Plan plan(std::move(builder).Build({product}), {isa});

  const int64_t count = size * size * size;
  volatile float opaque = 0.5;
  std::vector<double> gemm;
  std::vector<double> peak;
  for (int round = 0; round < kRounds; ++round) {
    gemm.push_back(CpuSeconds([&] { plan.Run(inputs); }));
    peak.push_back(CpuSeconds([&] { opaque = HWY_DYNAMIC_DISPATCH(MultiplyAdd)(count, opaque); }));
    opaque = 0.5;
  }
  const double gigaflop = 2e-9 * static_cast<double>(count);
  std::println("{:8} {:5} {:13.1f} {:13.1f} {:17.2f} {:11.2f}", isa, size, gigaflop / Median(gemm),
               gigaflop / Median(peak), Median(peak) / Median(gemm),
               std::ranges::min(peak) / std::ranges::min(gemm));
}

}  // namespace
}  // namespace lockstep

int main() {  // NOLINT(bugprone-exception-escape)
  // Both lists hold the same instruction sets, best first.
  const std::vector<std::string> names = lockstep::runtime::InstructionSets();
  const std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
  std::println("set       size  GEMM GFLOP/s  peak GFLOP/s  ratio of medians  of fastest");
  for (size_t i = 0; i < names.size(); ++i) {
    hwy::SetSupportedTargetsForTest(targets.at(i));
    for (int64_t size : {256, 512, 1024}) lockstep::Compare(names[i], size);
  }
}
#endif
