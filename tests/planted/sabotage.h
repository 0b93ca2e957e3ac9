// Ways to put a fault into the real runtime, through the parts of a plan that a caller may replace.
#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "harness/api/target.h"
#include "runtime_under_test/plan/passes.h"
#include "specs/types/number_format.h"

namespace lockstep::planted {

using runtime::Operation;
using Scalars = std::vector<Scalar>;
using Operands = std::span<const Scalars>;

// Which operations a fault strikes.
struct Victim {
  Op op;
  DTypeSet dtypes = kAllDTypes;
  bool quantized = false;

  bool Matches(Op other, const TensorType& data) const {
    return other == op && dtypes.contains(data.dtype) && data.quantization.has_value() == quantized;
  }
};

inline constexpr DTypeSet kF32 = {DType::kF32};

// A node whose operands and attributes may be changed, as long as its results keep their types.
struct NodeEdit {
  GraphBuilder& builder;
  Node node;

  // For a composite, by the name in its row.
  ValueId& operator[](std::string_view name);
  bool Has(std::string_view name) const;
  // Removes the operands that the flag gives.
  void Drop(Attr flag);
  TensorType TypeOf(ValueId id) const { return builder.graph().TypeOf(id); }
};

class Sabotage {
 public:
  // The real kernel is built for an operation that has been edited, or not at all.
  void Misread(Victim victim, std::function<void(Operation& operation)> edit);

  // The runtime is given a graph in which each such node has been edited.
  void EditNodes(Victim victim, void (*edit)(NodeEdit& node));

  // The real kernel runs on an edited copy of its first operand.
  void EditOperand(Victim victim, std::function<void(const Operation& operation, Scalars& x)> edit);

  // The kernel's first result is edited, given its operands.
  using ResultEdit = std::function<void(const Operation& operation, Operands operands, Scalars& y)>;
  void EditResult(Victim victim, ResultEdit edit);

  // The same for a unary operator, an element at a time.
  void EditElements(Victim victim, Scalar (*wrong)(Scalar x, Scalar right));
  // And for a binary one.
  void EditElements(Victim victim, Scalar (*wrong)(Scalar a, Scalar b, Scalar right));

  // The named pass does this as well, just before or just after its own work.
  using Rewrite = std::function<void(runtime::Program& program)>;
  void BeforePass(std::string_view name, Rewrite rewrite);
  void AfterPass(std::string_view name, Rewrite rewrite);

  // A graph output that the victim computes is handed back as another tensor.
  using OutputEdit = std::function<Tensor(const Graph& graph, const Node& node, const Tensor& y)>;
  void EditOutput(Victim victim, OutputEdit edit);

  std::unique_ptr<Target> Build() const;

 private:
  void ReplaceKernel(
      Victim victim,
      std::function<runtime::Kernel(const Operation&, const runtime::Backend&)> make);

  runtime::Pipeline pipeline_ = runtime::StandardPipeline();
  std::vector<std::pair<Victim, OutputEdit>> output_edits_;
  std::vector<std::pair<Victim, void (*)(NodeEdit&)>> node_edits_;
};

}  // namespace lockstep::planted
