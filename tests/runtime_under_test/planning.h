// Builds a graph, and tells which steps it becomes.
#pragma once

#include "runtime_under_test/plan/executable.h"
#include "tests/runtime_under_test/support.h"

namespace lockstep::runtime {

// For example "matmul+add+relu neg".
inline std::string StepsOf(const Plan& plan) {
  std::string text;
  for (const Step& step : plan.executable().program().steps) {
    text += (text.empty() ? "" : " ") + step.operation.Name();
  }
  return text;
}

class Planning : public testing::Test {
 protected:
  ValueId Add(Op op, std::vector<ValueId> operands, Attributes attributes = {}) {
    return builder_.Add(op, std::move(operands), std::move(attributes));
  }
  ValueId Input(const Shape& shape) { return builder_.Input(values_.SmallIntegers(dtype_, shape)); }
  ValueId Constant(const Shape& shape) {
    return builder_.AddConstant(values_.SmallIntegers(dtype_, shape));
  }
  ValueId MatMul() { return Add(Op::kMatMul, {Input({4, 3}), Constant({3, 4})}); }
  ValueId Conv() {
    return Add(Op::kConv, {Input({1, 2, 5}), Constant({4, 1, 2}), Constant({4})},
               {{Attr::kGroups, 2}});
  }

  Case CaseOf(std::vector<ValueId> outputs) const {
    return CaseBuilder(builder_).Finish(std::move(outputs));
  }

  // Also checks the results, with all passes and without each.
  std::string Steps(std::vector<ValueId> outputs) const {
    const Case test = CaseOf(std::move(outputs));
    EXPECT_TRUE(Conforms(test));
    for (const std::string& pass : PassNames())
      EXPECT_TRUE(Conforms(test, {pass})) << "without " << pass;
    return StepsOf(Plan(test.graph));
  }

  int64_t ArenaBytes(std::vector<ValueId> outputs, const Options& options = {}) const {
    return Plan(CaseOf(std::move(outputs)).graph, options).executable().arena_bytes();
  }

  Values& values() { return values_; }
  CaseBuilder& builder() { return builder_; }
  void UseDType(DType dtype) { dtype_ = dtype; }

 private:
  CaseBuilder builder_;
  Values values_;
  DType dtype_ = DType::kF32;
};

}  // namespace lockstep::runtime
