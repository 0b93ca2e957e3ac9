#include "tests/converters/pytorch/scripts.h"

#include <gtest/gtest.h>

#include <cmath>
#include <ranges>

#include "runtime_under_test/converters/pytorch/libtorch.h"
#include "runtime_under_test/plan/runtime.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

// Distinct, of both signs, and below 2 in magnitude.
Tensor Scattered(const Shape& shape) {
  std::vector<double> values(ElementCount(shape));
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = 2 * std::sin(2.1 * static_cast<double>(i + values.size()));
  return MakeTensor({DType::kF32, shape}, values);
}

void ExpectClose(const Tensor& ours, const Tensor& theirs) {
  ASSERT_EQ(ToString(ours.type()), ToString(theirs.type()));
  // A few roundings in f32 or f64, which the last rounding to 16 bits almost always hides.
  const DType working = ours.dtype() == DType::kF64 ? DType::kF64 : DType::kF32;
  const double allowed = HasFloatScalars(ours.dtype()) ? 64 * FormatOf(working).unit_roundoff : 0;
  for (const auto& [a, b] : std::views::zip(ReadScalars(ours), ReadScalars(theirs))) {
    if (a == b || (std::isnan(a) && std::isnan(b))) continue;
    ASSERT_LT(std::abs(a - b), allowed * (1 + std::abs(b))) << a << " is not " << b;
  }
}

}  // namespace

const std::vector<Tensor>& ScriptInputs() {
  static const std::vector kInputs = {
      Scattered({2, 3}), Scattered({3}),
      MakeTensor({DType::kI64, {2, 3}}, std::vector<double>{-3, 1, 4, 2, -1, 3}),
      Scattered({1, 4, 5, 6})};
  return kInputs;
}

Bytes ScriptWith(std::string_view body, std::span<const Tensor> constants) {
  std::string code =
      "class Model(Module):\n"
      "  __parameters__ = []\n"
      "  __buffers__ = [\"w\", ]\n"
      "  training : bool\n"
      "  w : Tensor\n"
      "  def forward(self: __torch__.Model, x: Tensor, y: Tensor, n: Tensor, image: Tensor):\n";
  for (const auto line : std::views::split(body, '\n'))
    code += StrFormat("    {}\n", std::string_view(line));
  const std::vector<std::pair<std::string, Tensor>> attributes = {{"w", Scattered({3, 3})}};
  const std::vector types(std::from_range, ScriptInputs() | std::views::transform(&Tensor::type));
  return runtime::pytorch::LoadLibTorch().Archive({code, attributes, constants, types});
}

runtime::Model ReadScript(ByteView file) { return FindFormat("torchscript").read(file, {}); }

std::vector<Tensor> RunOnRuntime(ByteView file) {
  return runtime::Plan(ReadScript(file).graph).Run(ScriptInputs());
}

std::string RefusalOf(ByteView file) {
  try {
    ReadScript(file);
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

void ExpectSameAsLibTorch(std::string_view body) {
  SCOPED_TRACE(body);
  const Bytes file = ScriptWith(body);
  ASSERT_EQ(RefusalOf(file), "");
  std::vector<Tensor> theirs;
  ASSERT_NO_THROW(theirs = FindFormat("torchscript").run_original(file, ScriptInputs()));
  const std::vector<Tensor> ours = RunOnRuntime(file);
  ASSERT_EQ(ours.size(), theirs.size());
  for (size_t k = 0; k < ours.size(); ++k) ExpectClose(ours[k], theirs[k]);
}

void ExpectEachSameAsLibTorch(std::string_view expressions) {
  for (const auto line : std::views::split(expressions, '\n')) {
    if (!line.empty()) ExpectSameAsLibTorch(StrFormat("return {}", std::string_view(line)));
  }
}

}  // namespace lockstep
