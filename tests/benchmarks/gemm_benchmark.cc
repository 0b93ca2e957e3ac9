// The speed of one thread's f32 matmul on each instruction set, as a share of that set's peak rate
// of multiply-adds, beside Eigen's and MKL's. They are timed in turn, in CPU time, and the medians
// are compared. Ours is a whole Plan::Run, with the copy of its result.
#include <dlfcn.h>

#include <algorithm>
#include <ctime>
#include <functional>
#include <print>
#include <vector>

#include "runtime_under_test/plan/runtime.h"
#include "tests/benchmarks/eigen_gemm.h"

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

double CpuSeconds(const auto& work) {
  const auto now = [] {
    timespec time = {};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
  };
  const double start = now();
  work();
  return now() - start;
}

// In GFLOP/s, for each of the ways to do so many multiply-adds.
std::vector<double> MedianRates(int64_t count, const std::vector<std::function<void()>>& ways) {
  std::vector<std::vector<double>> times(ways.size());
  for (int round = 0; round < kRounds; ++round) {
    for (size_t i = 0; i < ways.size(); ++i) times[i].push_back(CpuSeconds(ways[i]));
  }
  std::vector<double> rates;
  rates.reserve(ways.size());
  for (std::vector<double>& each : times) {
    std::ranges::sort(each);
    rates.push_back(2e-9 * static_cast<double>(count) / each[kRounds / 2]);
  }
  return rates;
}

// MKL comes with LibTorch, but without its headers.
void MklGemm(const float* a, const float* b, float* c, int size) {
  using Sgemm = void(int, int, int, int, int, int, float, const float*, int, const float*, int,
                     float, float*, int);
  static auto* const kSgemm = [] {
    setenv("MKL_THREADING_LAYER", "SEQUENTIAL", /*overwrite=*/1);
    void* library = dlopen(LOCKSTEP_MKL_LIBRARY, RTLD_LAZY);
    if (!library) Fail("cannot load MKL: {}", std::string(dlerror()));
    return reinterpret_cast<Sgemm*>(dlsym(library, "cblas_sgemm"));
  }();
  constexpr int kRowMajor = 101;
  constexpr int kAsItIs = 111;
  kSgemm(kRowMajor, kAsItIs, kAsItIs, size, size, size, 1, a, size, b, size, 0, c, size);
}

runtime::Plan ProductPlan(const Tensor& matrix, bool constant, const std::string& isa) {
  GraphBuilder builder;
  const ValueId a = builder.AddInput(matrix.type());
  const ValueId b = builder.AddInput(matrix.type());
  const ValueId c = builder.Add(Op::kMatMul, {a, constant ? builder.AddConstant(matrix) : b});
  return runtime::Plan(std::move(builder).Build({c}), {isa});
}

void Compare(const std::string& isa, int size) {
  Tensor matrix({DType::kF32, {size, size}});
  for (int i = 0; float& element : matrix.As<float>()) element = static_cast<float>(i++ % 17) / 7;
  const std::vector inputs = {matrix, matrix};
  std::vector outputs = {matrix};
  runtime::Plan of_weights = ProductPlan(matrix, true, isa);
  runtime::Plan of_inputs = ProductPlan(matrix, false, isa);
  const float* a = inputs[0].As<float>().data();
  const float* b = inputs[1].As<float>().data();
  float* c = outputs[0].As<float>().data();

  const int64_t count = int64_t{size} * size * size;
  volatile float opaque = 0.5;
  const std::vector<double> rates = MedianRates(
      count, {[&] { opaque = 0.5F + 0 * HWY_DYNAMIC_DISPATCH(MultiplyAdd)(count, opaque); },
              [&] { of_weights.Run(inputs, outputs); }, [&] { of_inputs.Run(inputs, outputs); },
              [&] { MklGemm(a, b, c, size); }, [&] { EigenGemm(a, b, c, size); }});
  std::print("{:8} {:5} {:13.1f}", isa, size, rates[0]);
  for (double rate : std::span(rates).subspan(1)) std::print(" {:11.2f}", rate / rates[0]);
  std::println("");
}

}  // namespace
}  // namespace lockstep

int main() {  // NOLINT(bugprone-exception-escape)
  // Without the variants that differ only in 8-bit products, both lists hold the same sets.
  std::vector<std::string> names = lockstep::runtime::InstructionSets();
  std::erase_if(names, [](const std::string& name) { return name.ends_with("_vnni"); });
  const std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
  std::println("Shares of the peak. MKL and Eigen use the best instruction set that they can.");
  std::println("set       size  peak GFLOP/s  constant B  B as input         MKL       Eigen");
  for (size_t i = 0; i < names.size(); ++i) {
    hwy::SetSupportedTargetsForTest(targets.at(i));
    for (int size : {256, 512, 1024}) lockstep::Compare(names[i], size);
  }
}
#endif
