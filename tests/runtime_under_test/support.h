// Builds small cases, and holds the runtime to the reference on every instruction set.
#pragma once

#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "runtime_under_test/plan/passes.h"
#include "runtime_under_test/plan/runtime.h"

namespace lockstep::runtime {

// The same sequence of tensors in every test.
class Values {
 public:
  // Any bits, so floats of every size, and NaN.
  Tensor AnyBits(DType dtype, const Shape& shape);
  // Whole numbers from -3, or 0 if unsigned, to 3: sums of them are exact, and ties are common.
  Tensor SmallIntegers(DType dtype, const Shape& shape);
  Tensor Uniform(DType dtype, const Shape& shape, double low, double high);

 private:
  std::mt19937_64 random_{1};  // NOLINT(bugprone-random-generator-seed)
};

// Every value of a dtype of up to 16 bits. Of the wider ones, the values where kernels go wrong:
// limits, ties, and the neighbours of each power of two.
Tensor TellingValues(DType dtype);

Tensor Reshaped(const Tensor& tensor, Shape shape);

Tensor WithQuantization(const Tensor& tensor, Quantization quantization);

class CaseBuilder : public GraphBuilder {
 public:
  ValueId Input(Tensor tensor);
  Case Finish(std::vector<ValueId> outputs) &&;

 private:
  std::vector<Tensor> inputs_;
};

// Fixed-point arithmetic is held to double rounding, bit for bit.
testing::AssertionResult Conforms(const Case& test,
                                  const std::vector<std::string>& disabled_passes = {},
                                  const Pipeline& pipeline = StandardPipeline());

// For a graph of one node, whose operands are its inputs. No pass runs, and the kernel is guarded.
testing::AssertionResult Conforms(Op op, const std::vector<Tensor>& operands,
                                  const Attributes& attributes = {});

}  // namespace lockstep::runtime
