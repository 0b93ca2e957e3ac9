// Small cases that real runtimes have got wrong, each with its right value.
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "harness/api/registry.h"
#include "harness/runner/runner.h"
#include "reference/evaluation/evaluate.h"
#include "runtime_under_test/plan/runtime.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

using enum Attr;
using enum DType;
using Scalars = std::vector<Scalar>;
using Outputs = std::vector<ValueId>;

class FieldModel : public GraphBuilder {
 public:
  ValueId Input(const TensorType& type, const Scalars& values) {
    inputs_.push_back(MakeTensor(type, values));
    return AddInput(type);
  }
  ValueId Row(DType dtype, const Scalars& values) {
    return Input({dtype, {std::ssize(values)}}, values);
  }
  ValueId Constant(const TensorType& type, const Scalars& values) {
    return AddConstant(MakeTensor(type, values));
  }
  ValueId Number(DType dtype, Scalar value) { return Constant({dtype}, {value}); }
  ValueId Cast(ValueId x, DType to) { return Add(Op::kCast, {x}, {{kTo, to}}); }

  Case Finish(Outputs outputs) && { return {std::move(*this).Build(std::move(outputs)), inputs_}; }

 private:
  std::vector<Tensor> inputs_;
};

TensorType Scaled(DType dtype, Shape shape) {
  return {dtype, std::move(shape), Quantization{{1}, {0}}};
}
Attribute ResultScale(float scale) { return {kQuantization, Quantization{{scale}, {0}}}; }

Outputs MatMulAndConv(FieldModel& m) {
  const auto product = [&](Op op, const Shape& shape) {
    return m.Add(op, {m.Input(Scaled(kI8, shape), {5}), m.Constant(Scaled(kI8, shape), {1})},
                 {ResultScale(4)});
  };
  return {product(Op::kMatMul, {1, 1}), product(Op::kConv, {1, 1, 1, 1})};
}

struct FieldCase {
  std::string name;
  Outputs (*build)(FieldModel& m);
  // All outputs, one after another.
  Scalars right;
  // Where TFLite's double rounding, which our runtime follows, gives something else.
  Scalars rounded_twice;
};

// clang-format off
const std::vector<FieldCase> kFieldCases = {
  {"lossy middle cast", [](FieldModel& m) -> Outputs {
    return {m.Cast(m.Cast(m.Row(kF32, {0.5, -0.75, 2}), kI32), kBool)};
  }, {0, 0, 1}},
  {"f64 activations in a row", [](FieldModel& m) -> Outputs {
    return {m.Add(Op::kClamp, {m.Add(Op::kRelu, {m.Row(kF64, {-2, 0.5, 3})}), m.Number(kF64, -1), m.Number(kF64, 2)})};
  }, {0, 0.5, 2}},
  {"two steps that do nothing", [](FieldModel& m) -> Outputs {
    return {m.Add(Op::kMul, {m.Cast(m.Row(kF32, {2, 3}), kF32), m.Add(Op::kDiv, {m.Number(kF32, 1), m.Number(kF32, 1)})})};
  }, {2, 3}},
  {"trailing padding counts", [](FieldModel& m) -> Outputs {
    return {m.Add(Op::kAvgPool, {m.Input({kF32, {1, 1, 3, 1}}, {3, 6, 9})},
                  {{kKernel, Ints{3, 1}}, {kPads, Ints{1, 0, 1, 0}}, {kCountPadding, true}})};
  }, {3, 6, 5}},
  {"source coordinate on a tie", [](FieldModel& m) -> Outputs {
    Scalars ramp(12);
    std::ranges::iota(ramp, 0);
    return {m.Add(Op::kResizeNearest, {m.Input({kF32, {1, 1, 1, 12}}, ramp)}, {{kShape, Ints{1, 1, 1, 6}}})};
  }, {1, 3, 5, 7, 9, 11}},
  {"pair of products beyond i16", [](FieldModel& m) -> Outputs {
    return {m.Add(Op::kMatMul, {m.Input(Scaled(kU8, {1, 2}), {255, 255}), m.Constant(Scaled(kI8, {2, 1}), {127, 127})}, {ResultScale(512)})};
  }, {127}},
  {"i64 beyond 32 bits", [](FieldModel& m) -> Outputs {
    return {m.Add(Op::kAdd, {m.Row(kI64, {0x1p32}), m.Row(kI64, {1})})};
  }, {0x1p32 + 1}},
  {"flooring division", [](FieldModel& m) -> Outputs {
    return {m.Add(Op::kFloorDiv, {m.Row(kI32, {-7}), m.Row(kI32, {2})}), m.Add(Op::kFloorDiv, {m.Number(kI32, -7), m.Number(kI32, 2)})};
  }, {-4, -4}},
  {"i8 wraps", [](FieldModel& m) -> Outputs {
    return {m.Add(Op::kAdd, {m.Row(kI8, {120}), m.Row(kI8, {10})})};
  }, {-126}},
  {"relu keeps NaN", [](FieldModel& m) -> Outputs {
    return {m.Add(Op::kRelu, {m.Row(kF32, {NAN, -2, 2})})};
  }, {NAN, 0, 2}},
  {"hardmax takes the first tie", [](FieldModel& m) -> Outputs {
    const ValueId first = m.Add(Op::kArgMax, {m.Input({kF32, {1, 5}}, Scalars(5, 7))}, {{kAxis, 1}, {kKeepDims, true}});
    return {m.Cast(m.Add(Op::kEqual, {first, m.Constant({kI64, {5}}, {0, 1, 2, 3, 4})}), kF32)};
  }, {1, 0, 0, 0, 0}},
  {"matmul and conv round alike", MatMulAndConv, {1, 1}, {2, 2}},
  {"matmul of rank 7", [](FieldModel& m) -> Outputs {
    return {m.Add(Op::kMatMul, {m.Input({kF32, {1, 1, 1, 1, 1, 1, 2}}, {1, 2}), m.Constant({kF32, {2, 1}}, {1, 1})})};
  }, {3}},
  {"scale that stretches its operand", [](FieldModel& m) -> Outputs {
    const ValueId scaled = m.Add(Op::kMul, {m.Input({kF32, {1, 2, 1}}, {1, 2}), m.Constant({kF32, {2}}, {3, 4})});
    return {m.Add(Op::kMatMul, {scaled, m.Constant({kF32, {2, 2}}, {1, 0, 1, 1})})};
  }, {7, 4, 14, 8}},
  {"cosine of a large argument", [](FieldModel& m) -> Outputs {
    return {m.Add(Op::kRound, {m.Add(Op::kMul, {m.Add(Op::kCos, {m.Row(kF32, {0x1p34})}), m.Number(kF32, 1e5)})})};
  }, {-34303}},
  {"add with a multiplier", [](FieldModel& m) -> Outputs {
    return {m.Add(Op::kAdd, {m.Row(kF32, {1}), m.Add(Op::kMul, {m.Row(kF32, {2}), m.Number(kF32, 3)})})};
  }, {7}},
  {"negative stride", [](FieldModel& m) -> Outputs {
    return {m.Add(Op::kSlice, {m.Input({kF32, {1, 3, 1, 1}}, {1, 2, 3})},
                  {{kStarts, Ints{0, 2, 0, 0}}, {kSizes, Ints{1, 3, 1, 1}}, {kSteps, Ints{1, -1, 1, 1}}})};
  }, {3, 2, 1}},
  {"exponent of rank 0", [](FieldModel& m) -> Outputs {
    return {m.Add(Op::kPow, {m.Input({kF32, {1, 1, 2}}, {2, 3}), m.Number(kF32, 2)})};
  }, {4, 9}},
  {"lowest integer modulo -1", [](FieldModel& m) -> Outputs {
    return {m.Add(Op::kRemainder, {m.Row(kI64, {-0x1p63}), m.Row(kI64, {-1})})};
  }, {0}},
  {"conv read by a clamp and another", [](FieldModel& m) -> Outputs {
    const ValueId x = m.Input({kF32, {1, 1, 1, 1}}, {3});
    const ValueId conv = m.Add(Op::kConv, {x, m.Constant({kF32, {1, 1, 1, 1}}, {2})});
    return {m.Add(Op::kMaximum, {conv, x}), m.Add(Op::kClamp, {conv, m.Number(kF32, -1), m.Number(kF32, 1)})};
  }, {6, 1}},
};
// clang-format on

Case CaseOf(const FieldCase& field_case) {
  FieldModel model;
  Outputs outputs = field_case.build(model);
  return std::move(model).Finish(std::move(outputs));
}

std::string Joined(const std::vector<Tensor>& tensors) {
  Scalars all;
  for (const Tensor& tensor : tensors) all.append_range(ReadScalars(tensor));
  return StrFormat("{}", all);
}

TEST(FieldCases, TheReferenceAllowsTheRightValueAndNothingFarFromIt) {
  for (const FieldCase& field_case : kFieldCases) {
    SCOPED_TRACE(field_case.name);
    const auto [graph, inputs, spelling, sequence] = CaseOf(field_case);
    const std::vector<Bounds> bounds = EvaluateGraph(graph, inputs);
    auto right = field_case.right.begin();
    for (ValueId id : graph.outputs()) {
      for (int64_t i = 0; i < graph.TypeOf(id).scalar_count(); ++i, ++right) {
        const Interval<Scalar> allowed = bounds[id].At(i);
        const auto near = Interval<Scalar>::Of(*right).Widened(1e-5);
        EXPECT_TRUE(allowed.Contains(*right) && allowed.Within(near) && allowed.nan == near.nan)
            << ToString(allowed, graph.TypeOf(id).dtype);
      }
    }
  }
}

TEST(FieldCases, TheRuntimeGivesTheRightValueOnEveryInstructionSet) {
  for (const FieldCase& field_case : kFieldCases) {
    const auto [graph, inputs, spelling, sequence] = CaseOf(field_case);
    const Scalars& right =
        field_case.rounded_twice.empty() ? field_case.right : field_case.rounded_twice;
    for (const std::string& isa : runtime::InstructionSets()) {
      EXPECT_EQ(Joined(runtime::Plan(graph, {isa}).Run(inputs)), StrFormat("{}", right))
          << field_case.name << " on " << isa;
    }
  }
}

TEST(FieldCases, PyTorchAgrees) {
  Runner witness((std::string(kWitnessName)));
  for (const FieldCase& field_case : kFieldCases) {
    EXPECT_EQ(Joined(witness.Run(CaseOf(field_case)).value().first()),
              StrFormat("{}", field_case.right))
        << field_case.name;
  }
}

}  // namespace
}  // namespace lockstep
