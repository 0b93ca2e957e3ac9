#include <cmath>

#include "specs/types/scalars.h"
#include "tests/reports/examples.h"

namespace lockstep {
namespace {

Tensor Pattern(const TensorType& type) {
  std::vector<double> scalars(type.scalar_count());
  for (size_t i = 0; i < scalars.size(); ++i) scalars[i] = static_cast<double>(i * 7 % 5) - 1;
  return MakeTensor(type, scalars);
}

Case WithInputs(Graph graph) {
  Case test_case = {std::move(graph)};
  for (ValueId id : test_case.graph.inputs()) {
    test_case.inputs.push_back(Pattern(test_case.graph.TypeOf(id)));
  }
  return test_case;
}

HeatMap HeatMapOf(int64_t rows, int64_t columns, auto share) {
  HeatMap map = {rows, columns};
  for (int64_t i = 0; i < rows * columns; ++i) {
    map.wrong_share.push_back(share(i / columns, i % columns));
  }
  return map;
}

}  // namespace

std::string BinaryOutput() {
  using namespace std::string_literals;
  return "nul \0 bad \xff\xc3 escape \x1b[31m ]]> ``` ```` <!-- </script><b> \xef\xbf\xbe caf\xc3\xa9\r\nend"s;
}

std::string IdOf(uint64_t number) {
  return StrFormat("{:012x}", (number + 1) * 0x9e37'79b9'7f4a'7c15 >> 16);
}

Finding FusionFinding() {
  GraphBuilder builder;
  const ValueId x = builder.AddInput({DType::kF32, {1, 1, 5, 11}});
  const ValueId weights = builder.AddConstant(Pattern({DType::kF32, {2, 1, 2, 2}}));
  const ValueId bias = builder.AddConstant(Pattern({DType::kF32, {2}}));
  const ValueId conv = builder.Add(Op::kConv, {x, weights, bias}, {{Attr::kDilations, Ints{2, 2}}});
  const ValueId relu = builder.Add(Op::kRelu, {conv});
  return {
      .id = IdOf(0),
      .family = "simd",
      .ops = {"conv", "relu"},
      .dtype_class = "f32",
      .attributes = {"dilations"},
      .target = "simd:avx2",
      .targets = {"simd", "simd:avx2"},
      .count = 412,
      .first_case = 1830,
      .message = "6 of 54 values are outside the allowed range",
      .passes = {"fuse_activations"},
      .reproducer = WithInputs(std::move(builder).Build({relu})),
      .evidence =
          {
              .guilty_nodes = {0, 1},
              .wrong_value = relu,
              .wrong_scalars = 6,
              .samples = {{"[0, 0, 0, 8]", "0", "0", "-3", true},
                          {"[0, 0, 1, 8]", "[4.9999986, 5.0000014]", "5", "2", true},
                          {"[0, 0, 2, 8]", "[10.999997, 11.000003]", "11", "nan", true},
                          {"[0, 1, 0, 8]", "0", "", "-1", true},
                          {"[0, 0, 0, 0]", "[1.9999995, 2.0000005]", "2", "2", false},
                          {"[0, 0, 0, 1]", "0", "0", "0", false}},
              .heat_map =
                  HeatMapOf(6, 9, [](int64_t, int64_t column) { return column == 8 ? 1 : 0; }),
          },
  };
}

Finding CrashFinding() {
  GraphBuilder builder;
  const ValueId data = builder.AddInput({DType::kF16, {0, 3}});
  const ValueId sum = builder.Add(Op::kReduceSum, {data}, {{Attr::kAxes, Ints{0}}});
  return {
      .id = IdOf(1),
      .family = "simd",
      .kind = FindingKind::kCrash,
      .ops = {"reduce_sum"},
      .dtype_class = "f16",
      .target = "simd",
      .targets = {"simd"},
      .count = 7,
      .first_case = 31'207,
      .message = "the worker died of SIGSEGV",
      .flaky = true,
      .reproducer = WithInputs(std::move(builder).Build({sum})),
      .evidence = {.guilty_nodes = {0},
                   .output = "reduce.cc:88: check failed: rows > 0\n"
                             "  #0 ReduceRows(float const*, long)\n  #1 Plan::Run()\n"},
  };
}

Finding KnownFinding() {
  GraphBuilder builder;
  const ValueId x = builder.AddInput({DType::kBF16, {3}});
  const ValueId y = builder.Add(Op::kCast, {x}, {{Attr::kTo, DType::kI64}});
  return {
      .id = IdOf(2),
      .family = "pytorch",
      .ops = {"cast"},
      .dtype_class = "bf16 to int64",
      .target = "pytorch",
      .targets = {"pytorch"},
      .count = 58,
      .first_case = 9044,
      .known = true,
      .note = "Only in the vectorised tail. Waiting for the next release.",
      .message = "1 of 3 values is outside the allowed range",
      .reproducer = WithInputs(std::move(builder).Build({y})),
      .evidence = {.guilty_nodes = {0},
                   .wrong_value = y,
                   .wrong_scalars = 1,
                   .samples = {{"[2]", "3", "4", "4", true}, {"[0]", "-1", "-1", "-1", false}},
                   .heat_map = {1, 3, {0, 0, 1}}},
  };
}

Finding UnreducedFinding() {
  const TensorType type = {DType::kF32, {2048, 1024}};
  GraphBuilder builder;
  ValueId last = builder.AddInput(type, "image");
  for (int block = 0; block < 200; ++block) {
    const ValueId scale = builder.AddConstant(Pattern({DType::kF32, {1024}}));
    const ValueId scaled = builder.Add(Op::kMul, {last, scale}, {}, StrFormat("block{}", block));
    last = builder.Add(Op::kAdd, {builder.Add(Op::kTanh, {scaled}), last});
  }
  Finding finding = FusionFinding();
  finding.id = IdOf(3);
  finding.ops = {"mul", "tanh", "add"};
  finding.attributes = {};
  finding.count = 100'000;
  finding.message = "9,000 of 2,097,152 values are outside the allowed range";
  finding.reproducer = WithInputs(std::move(builder).Build({last}));
  finding.evidence.guilty_nodes = {301};
  finding.evidence.wrong_value = last;
  finding.evidence.wrong_scalars = 9000;
  finding.evidence.heat_map = HeatMapOf(32, 64, [](int64_t row, int64_t column) {
    return column > 2 * row ? 0 : std::pow(static_cast<double>(row) / 31, 12);
  });
  return finding;
}

Finding HostileFinding() {
  const std::string name(kHostileName);
  const std::string target(kHostileTarget);
  GraphBuilder builder;
  const ValueId x = builder.AddInput({DType::kI32, {2}}, BinaryOutput());
  const ValueId y = builder.Add(Op::kNeg, {x}, {}, name);
  return {
      .id = IdOf(4),
      .family = target,
      .kind = FindingKind::kCrash,
      .ops = {"neg"},
      .dtype_class = "int",
      .attributes = {name},
      .target = target,
      .targets = {target},
      .note = name,
      .message = "it said " + name + " ]]> {0}",
      .passes = {name},
      .reproducer = WithInputs(std::move(builder).Build({y})),
      .evidence = {.guilty_nodes = {0},
                   .samples = {{name, name, name, name, true}},
                   .output = BinaryOutput()},
  };
}

}  // namespace lockstep
