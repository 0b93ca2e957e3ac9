#include "tests/runtime_under_test/support.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "reference/evaluation/evaluate.h"
#include "runtime_under_test/kernels/products/product.h"
#include "specs/ir/graph_text.h"
#include "specs/types/scalars.h"
#include "tests/runtime_under_test/guarded_kernel.h"

namespace lockstep::runtime {
namespace {

Tensor EveryValue(DType dtype) {
  if (dtype == DType::kBool) return MakeTensor<double>({dtype, {2}}, {0, 1});
  const int bits = BitsOf(dtype);
  Tensor tensor({dtype, {int64_t{1} << bits}});
  std::byte* bytes = tensor.bytes().data();
  for (int i = 0; i < 1 << bits; ++i) {
    const int shifted = i << (i * bits % 8);
    for (int k = 0; k * 8 < bits; ++k)
      bytes[i * bits / 8 + k] |= static_cast<std::byte>(shifted >> 8 * k);
  }
  return tensor;
}

// Around 2^n, and around the points after it that are halfway between floats of each precision.
std::vector<Scalar> NearPowersOfTwo(int lowest, int highest) {
  std::vector<Scalar> values;
  for (int n = lowest; n <= highest; ++n) {
    const Scalar power = std::ldexp(Scalar{1}, n);
    for (int precision : {8, 11, 24, 53}) {
      for (int halves : {-1, 0, 1, 3}) {
        const Scalar tie = power + halves * std::ldexp(power, -precision);
        for (Scalar value : {tie, tie - 1, tie + 1, tie + 0.5})
          values.insert(values.end(), {value, -value});
      }
    }
  }
  return values;
}

std::vector<Scalar> TellingFloats(DType dtype) {
  using Limits = std::numeric_limits<Scalar>;
  const FloatFormat format = FormatOf(dtype);
  std::vector<Scalar> values = NearPowersOfTwo(-26, 65);
  for (Scalar value :
       std::initializer_list<Scalar>{0, format.min_subnormal, format.min_normal, format.max,
                                     Limits::infinity(), Limits::quiet_NaN()}) {
    const Scalar below = value * (1 - format.unit_roundoff);
    values.insert(values.end(), {value, -value, below, -below});
  }
  for (int n = 1; n < 1 << 22; n += 1 + n / 50) {
    values.insert(values.end(), {n * std::numbers::pi_v<Scalar> / 2, 0.5L - n});
  }
  return values;
}

std::string Describe(const Case& test, size_t output, const Tensor& actual, const Bounds& bounds) {
  const std::vector<int64_t> violations = bounds.Violations(actual);
  const int64_t at = violations.front();
  std::string text =
      StrFormat("{} scalars of output {} are wrong; [{}] is {}, not {}", violations.size(), output,
                at, ScalarToString(ReadScalars(actual)[at], actual.dtype()),
                ToString(bounds.At(at), actual.dtype()));
  for (const Tensor& input : test.inputs) {
    if (input.type().scalar_count() != actual.type().scalar_count()) continue;
    text += "; an input there is " + ScalarToString(ReadScalars(input)[at], input.dtype());
  }
  return text;
}

}  // namespace

Tensor Values::AnyBits(DType dtype, const Shape& shape) {
  if (dtype == DType::kBool) return SmallIntegers(dtype, shape);
  const TensorType type = {dtype, shape};
  std::vector<uint64_t> words(type.byte_size() / 8 + 1);
  for (uint64_t& word : words) word = random_();
  return Tensor(type, std::as_bytes(std::span(words)).first(type.byte_size()));
}

Tensor Values::SmallIntegers(DType dtype, const Shape& shape) {
  const TensorType type = {dtype, shape};
  const int low = (kUnsigned | kBools).contains(dtype) ? 0 : -3;
  const int choices = dtype == DType::kBool ? 2 : 4 - low;
  std::vector<double> scalars(type.scalar_count());
  for (double& scalar : scalars) scalar = low + static_cast<int>(random_() % choices);
  return MakeTensor(type, scalars);
}

Tensor Values::Uniform(DType dtype, const Shape& shape, double low, double high) {
  const TensorType type = {dtype, shape};
  std::vector<double> scalars(type.scalar_count());
  for (double& scalar : scalars) {
    scalar = low + (high - low) * 0x1p-64 * static_cast<double>(random_());
    if (kIntegers.contains(dtype)) scalar = std::floor(scalar);
  }
  return MakeTensor(type, scalars);
}

Tensor TellingValues(DType dtype) {
  if (BitsOf(dtype) <= 16) return EveryValue(dtype);
  std::vector<Scalar> scalars =
      HasFloatScalars(dtype) ? TellingFloats(dtype) : NearPowersOfTwo(0, BitsOf(dtype));
  if (kIntegers.contains(dtype)) {
    for (Scalar& scalar : scalars)
      scalar = WrapTo<Scalar>(static_cast<uint64_t>(static_cast<Int128>(scalar)), dtype);
  }
  return MakeTensor({dtype, {std::ssize(scalars) / ScalarsPerElement(dtype)}}, scalars);
}

Tensor Reshaped(const Tensor& tensor, Shape shape) {
  return Tensor(tensor.type().WithShape(std::move(shape)), tensor.bytes());
}

Tensor WithQuantization(const Tensor& tensor, Quantization quantization) {
  return Tensor({tensor.dtype(), tensor.shape(), std::move(quantization)}, tensor.bytes());
}

ValueId CaseBuilder::Input(Tensor tensor) {
  return AddInput(inputs_.emplace_back(std::move(tensor)).type());
}

Case CaseBuilder::Finish(std::vector<ValueId> outputs) && {
  std::vector<Tensor> inputs = std::move(inputs_);
  return {std::move(*this).Build(std::move(outputs)), std::move(inputs)};
}

testing::AssertionResult Conforms(const Case& test, const std::vector<std::string>& disabled_passes,
                                  const Pipeline& pipeline) {
  const Contract contract = {
      {{Relaxation::Kind::kDoubleRounding, kFixedPointOps, kActivations},
       {Relaxation::Kind::kWinograd, {Op::kConv}, {DType::kF32}, kFewestWinogradChannels}}};
  const std::vector<Bounds> expected = EvaluateGraph(test.graph, test.inputs, contract);
  std::vector<Tensor> accepted;
  for (const std::string& isa : InstructionSets()) {
    std::vector<Tensor> outputs =
        Plan(test.graph, {isa, disabled_passes}, pipeline).Run(test.inputs);
    if (outputs == accepted) continue;
    for (size_t i = 0; i < test.graph.outputs().size(); ++i) {
      const Bounds& bounds = expected[test.graph.outputs()[i]];
      const bool same_type = outputs.at(i).type() == bounds.type();
      if (same_type && bounds.Violations(outputs[i]).empty()) continue;
      return testing::AssertionFailure()
             << "on " << isa << ", "
             << (same_type ? Describe(test, i, outputs[i], bounds) : "a type is wrong") << "\n"
             << ToString(test.graph);
    }
    accepted = std::move(outputs);
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult Conforms(Op op, const std::vector<Tensor>& operands,
                                  const Attributes& attributes) {
  CaseBuilder builder;
  std::vector<ValueId> ids;
  ids.reserve(operands.size());
  for (const Tensor& operand : operands) ids.push_back(builder.Input(operand));
  std::vector<ValueId> results = builder.AddNode(op, ids, attributes);
  return Conforms(std::move(builder).Finish(std::move(results)), {},
                  {.select_kernel = GuardedKernel});
}

}  // namespace lockstep::runtime
