#include "tests/planted/sabotage.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "harness/targets/simd_target.h"
#include "reference/intervals/offsets.h"
#include "runtime_under_test/plan/runtime.h"
#include "specs/ops/composite.h"
#include "specs/types/scalars.h"

namespace lockstep::planted {
namespace {

using runtime::Backend;
using runtime::Buffers;
using runtime::Kernel;
using OutputEdits = std::vector<std::pair<Victim, Sabotage::OutputEdit>>;
using NodeEdits = std::vector<std::pair<Victim, void (*)(NodeEdit&)>>;

Scalars Read(const TensorType& type, const std::byte* bytes) {
  return ReadScalars(
      Tensor({type.dtype, type.shape}, {bytes, static_cast<size_t>(type.byte_size())}));
}

class EditedRun : public Executable {
 public:
  EditedRun(const Graph& graph, const OutputEdits& edits, std::unique_ptr<Executable> real)
      : graph_(graph), edits_(edits), real_(std::move(real)) {}

  std::vector<Tensor> Run(std::span<const Tensor> inputs) override {
    std::vector<Tensor> outputs = real_->Run(inputs);
    for (size_t k = 0; k < outputs.size(); ++k) {
      const std::optional<NodeId> producer = graph_.values()[graph_.outputs()[k]].producer;
      if (!producer) continue;
      const Node& node = graph_.nodes()[*producer];
      for (const auto& [victim, edit] : edits_) {
        if (!victim.Matches(node.op, graph_.TypeOf(node.operands[0]))) continue;
        outputs[k] = edit(graph_, node, outputs[k]);
      }
    }
    return outputs;
  }

 private:
  const Graph& graph_;
  const OutputEdits& edits_;
  std::unique_ptr<Executable> real_;
};

Graph Edited(const Graph& graph, const NodeEdits& edits) {
  GraphBuilder builder;
  std::vector<ValueId> ids;
  while (ids.size() < graph.values().size()) {
    const Value& value = graph.values()[ids.size()];
    if (!value.producer) {
      ids.push_back(value.constant ? builder.AddConstant(*value.constant)
                                   : builder.AddInput(value.type));
      continue;
    }
    NodeEdit edited = {builder, graph.nodes()[*value.producer]};
    Node& node = edited.node;
    for (ValueId& operand : node.operands) operand = ids[operand];
    for (const auto& [victim, edit] : edits) {
      if (victim.Matches(node.op, edited.TypeOf(node.operands[0]))) edit(edited);
    }
    ids.append_range(builder.AddNode(node.op, node.operands, node.attributes));
  }
  std::vector<ValueId> outputs;
  for (ValueId id : graph.outputs()) outputs.push_back(ids[id]);
  return std::move(builder).Build(outputs);
}

// An edit may add constants that suit only the sizes that it saw.
class EditedAtEachSize : public Executable {
 public:
  EditedAtEachSize(const Graph& graph,
                   std::function<std::unique_ptr<Executable>(const Graph&)> load)
      : graph_(graph), load_(std::move(load)) {}

  std::vector<Tensor> Run(std::span<const Tensor> inputs) override {
    const TensorTypes types(std::from_range, inputs | std::views::transform(&Tensor::type));
    return load_(Resized(graph_, types))->Run(inputs);
  }

 private:
  const Graph& graph_;
  std::function<std::unique_ptr<Executable>(const Graph&)> load_;
};

class SabotagedTarget : public SimdTarget {
 public:
  SabotagedTarget(runtime::Pipeline pipeline, OutputEdits edits, NodeEdits node_edits)
      : SimdTarget(runtime::InstructionSets().front(), std::move(pipeline)),
        edits_(std::move(edits)),
        node_edits_(std::move(node_edits)) {}

  std::unique_ptr<Executable> Prepare(const Graph& graph, const PrepareOptions& options) override {
    const auto load = [this, options](const Graph& given) {
      return SimdTarget::Prepare(node_edits_.empty() ? given : Edited(given, node_edits_), options);
    };
    const bool resizes =
        !node_edits_.empty() && options.model != nullptr && options.model->state.empty();
    return std::make_unique<EditedRun>(
        graph, edits_, resizes ? std::make_unique<EditedAtEachSize>(graph, load) : load(graph));
  }

 private:
  OutputEdits edits_;
  NodeEdits node_edits_;
};

}  // namespace

ValueId& NodeEdit::operator[](std::string_view name) {
  return node.operands[FindOperand(node.op, node.attributes, name).value()];
}

bool NodeEdit::Has(std::string_view name) const {
  return FindOperand(node.op, node.attributes, name).has_value();
}

void NodeEdit::Drop(Attr flag) {
  std::vector<ValueId> kept;
  for (const auto& [spec, id] :
       std::views::zip(OperandsOf(node.op, node.attributes), node.operands)) {
    if (spec.given_by != flag) kept.push_back(id);
  }
  node.operands = kept;
  node.attributes.Set(flag, false);
}

void Sabotage::EditNodes(Victim victim, void (*edit)(NodeEdit&)) {
  node_edits_.emplace_back(victim, edit);
}

void Sabotage::ReplaceKernel(Victim victim,
                             std::function<Kernel(const Operation&, const Backend&)> make) {
  pipeline_.select_kernel = [victim, make = std::move(make), real = pipeline_.select_kernel](
                                const Operation& operation, const runtime::InstructionSet& isa) {
    const bool struck = victim.Matches(operation.op, operation.operands[DataOperand(operation.op)]);
    return struck ? make(operation, {isa, real}) : real(operation, isa);
  };
}

void Sabotage::Misread(Victim victim, std::function<void(Operation&)> edit) {
  ReplaceKernel(victim, [edit = std::move(edit)](Operation operation, const Backend& real) {
    edit(operation);
    return real.KernelFor(operation);
  });
}

void Sabotage::EditOperand(Victim victim, std::function<void(const Operation&, Scalars&)> edit) {
  ReplaceKernel(victim, [edit = std::move(edit)](const Operation& operation, const Backend& real) {
    Kernel kernel = real.KernelFor(operation);
    kernel.run = [edit, operation, run = kernel.run](const Buffers& buffers) {
      Scalars x = Read(operation.operands[0], buffers.operands[0]);
      if (!x.empty()) edit(operation, x);
      const Tensor edited = MakeTensor(operation.operands[0], x);
      std::vector operands(std::from_range, buffers.operands);
      operands[0] = edited.bytes().data();
      run({operands, buffers.results, buffers.scratch, buffers.pool});
    };
    return kernel;
  });
}

void Sabotage::EditResult(Victim victim, ResultEdit edit) {
  ReplaceKernel(victim, [edit = std::move(edit)](const Operation& operation, const Backend& real) {
    Kernel kernel = real.KernelFor(operation);
    kernel.run = [edit, operation, run = kernel.run](const Buffers& buffers) {
      // Read first, since the result may take an operand's place.
      std::vector<Scalars> operands(operation.operands.size());
      std::ranges::transform(operation.operands, buffers.operands, operands.begin(), Read);
      run(buffers);
      Scalars y = Read(operation.results[0], buffers.results[0]);
      if (!y.empty()) edit(operation, operands, y);
      std::ranges::copy(MakeTensor(operation.results[0], y).bytes(), buffers.results[0]);
    };
    return kernel;
  });
}

void Sabotage::EditElements(Victim victim, Scalar (*wrong)(Scalar, Scalar)) {
  EditResult(victim, [=](const Operation&, Operands in, Scalars& y) {
    std::ranges::transform(in[0], y, y.begin(), wrong);
  });
}

void Sabotage::EditElements(Victim victim, Scalar (*wrong)(Scalar, Scalar, Scalar)) {
  EditResult(victim, [=](const Operation& operation, Operands in, Scalars& y) {
    const Shape& shape = operation.results[0].shape;
    const Ints a = reference::BroadcastOffsets(operation.operands[0].shape, shape);
    const Ints b = reference::BroadcastOffsets(operation.operands[1].shape, shape);
    for (size_t i = 0; i < y.size(); ++i) y[i] = wrong(in[0][a[i]], in[1][b[i]], y[i]);
  });
}

void Sabotage::BeforePass(std::string_view name, Rewrite rewrite) {
  auto& run = std::ranges::find(pipeline_.passes, name, &runtime::Pass::name)->run;
  run = [real = run, rewrite = std::move(rewrite)](runtime::Program& program,
                                                   const Backend& backend) {
    rewrite(program);
    real(program, backend);
  };
}

void Sabotage::AfterPass(std::string_view name, Rewrite rewrite) {
  auto& run = std::ranges::find(pipeline_.passes, name, &runtime::Pass::name)->run;
  run = [real = run, rewrite = std::move(rewrite)](runtime::Program& program,
                                                   const Backend& backend) {
    real(program, backend);
    rewrite(program);
  };
}

void Sabotage::EditOutput(Victim victim, OutputEdit edit) {
  output_edits_.emplace_back(victim, std::move(edit));
}

std::unique_ptr<Target> Sabotage::Build() const {
  return std::make_unique<SabotagedTarget>(pipeline_, output_edits_, node_edits_);
}

}  // namespace lockstep::planted
