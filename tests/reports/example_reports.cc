#include <limits>

#include "tests/reports/examples.h"

namespace lockstep {
namespace {

std::vector<TargetRecord> Targets() {
  using enum Relaxation::Kind;
  const Contract simd = {
      {{kUlps, {Op::kSin, Op::kCos}, kFloats, 8, "Range reduction uses three terms."}}};
  const Contract pytorch = {{
      {kFlushSubnormals, OpSet::All(), {DType::kBF16}, 0, "Its conversions flush to zero."},
      {kAbsolute, {Op::kGelu}, kFloats, 1e-6, "1 + erf cancels for negative inputs."},
  }};
  return {{"simd", "simd", "0.1.0", true, simd},
          {"simd:avx2", "simd", "0.1.0", true, simd},
          {"pytorch", "pytorch", "2.14.1", false, pytorch, {"Computes u16 and u32 in i64."}}};
}

Tally TallyOf(const Support& support) {
  Tally tally = {.outcomes = {98'712, 1204, 84}};
  tally.outcomes_by_target = {{"simd", {98'790, 1204, 6}},
                              {"simd:avx2", {98'712, 1204, 84}},
                              {"pytorch", {91'450, 8302, 248}}};
  uint64_t state = 1;
  for (const OpSpec& spec : OpTable()) {
    for (DType dtype : support[spec.op].Members()) {
      state = state * 6'364'136'223'846'793'005 + 1'442'695'040'888'963'407;
      const auto nodes = static_cast<int64_t>(state >> 56) * (kFloats.contains(dtype) ? 24 : 2);
      if (nodes > 8) tally.coverage[{spec.op, dtype}] = nodes;
    }
  }
  for (int64_t elements : {0, 1, 12, 60, 64, 1000, 70'000}) tally.AddTensor(elements);
  tally.vacuous_floats.Add(0.042);
  tally.vacuous_quantized.Add(0.003);
  return tally;
}

// Varies the three small findings over operators, kinds and standings.
Finding Variant(int64_t i) {
  Finding finding = std::array{FusionFinding, CrashFinding, KnownFinding}[i % 3]();
  finding.id = IdOf(100 + i);
  finding.ops.back() = OpTable()[i % kOpCount].name;
  if (i % 3 == 1) finding.kind = static_cast<FindingKind>(1 + i / 3 % 6);
  finding.known = i % 4 != 0;
  finding.count = 1 + 40'000 / (i + 1);
  finding.first_case = i * i * i / 1500 + i;
  return finding;
}

}  // namespace

Report CleanReport() {
  Support support = Support::Of();
  support[Op::kTopK] = kFloats;
  support[Op::kGather] = kAllDTypes - kPacked;
  return {
      .environment = {"0.1.0", "GCC 15.3.0", "Linux x86_64", "8-core x86-64 with AVX2"},
      .config = {.command = "fuzz",
                 .targets = Targets(),
                 .timeout_seconds = 10,
                 .memory_mib = 4096,
                 .generator_version = 1,
                 .seed = std::numeric_limits<uint64_t>::max() - 2,
                 .nodes = 10,
                 .ops = OpSet::All(),
                 .dtypes = kAllDTypes,
                 .support = support,
                 .cases = 100'000},
      .complete = true,
      .tally = TallyOf(support),
      .cpu_seconds = 291.4,
      .wall_seconds = 38.2,
  };
}

Report SmallReport() {
  Report report = CleanReport();
  report.findings = {FusionFinding(), KnownFinding(), CrashFinding()};
  report.replays = {
      {IdOf(2), "pytorch", Title(KnownFinding()), KnownFinding().note, false},
      {IdOf(9), "simd", "wrong values from round on f32", "Rounds ties away from zero.", true}};
  return report;
}

Report LargeReport() {
  Report report = CleanReport();
  report.complete = false;
  report.config.cases = std::nullopt;
  report.config.seconds = 8 * 3600;
  AddFinding(report.findings, UnreducedFinding());
  for (int64_t i = 0; i < 499; ++i) AddFinding(report.findings, Variant(i));
  return report;
}

Report HostileReport() {
  const std::string name(kHostileName);
  const std::string target(kHostileTarget);
  const Contract contract = {{{Relaxation::Kind::kUlps, {Op::kExp}, kFloats, 5, name}}};
  return {
      .environment = {name, name, name, name},
      .config = {.command = "check",
                 .targets = {{target, target, name, true, contract, {name}}},
                 .timeout_seconds = 10,
                 .memory_mib = 4096,
                 .paths = {target}},
      .complete = true,
      .tally = {.outcomes = {1}, .outcomes_by_target = {{target, {1}}}},
      .findings = {HostileFinding()},
      .replays = {{IdOf(9), target, name, name, true}},
      .unmet_outputs = {{target, target, name}},
  };
}

Report VoidReport() {
  Report report = CleanReport();
  report.tally = {.outcomes = {.unsupported = 20}};
  report.config.dtypes = kFloats;
  return report;
}

}  // namespace lockstep
