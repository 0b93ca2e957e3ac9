// The graph that a reader is building. Every method throws an Error on bad input.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "runtime_under_test/converters/common/model.h"

namespace lockstep::runtime {

class Importer {
 public:
  // The options must outlive it.
  explicit Importer(const ReadOptions& options) : options_(options) {}

  // The model's next input. What is open comes from the caller, or else from `usual_shape`. The
  // dtype is f32 if nobody names one.
  ValueId Input(const DeclaredType& declared, std::string name,
                const std::optional<Shape>& usual_shape = {});
  ValueId Constant(Tensor tensor, std::string name = {});

  // These add exactly this node. arithmetic.h and movement.h have the operators as foreign formats
  // define them.
  std::vector<ValueId> AddNode(Op op, std::vector<ValueId> operands, Attributes attributes = {});
  ValueId Add(Op op, std::vector<ValueId> operands, Attributes attributes = {});

  // By value, since adding a node moves the types.
  TensorType TypeOf(ValueId id) const { return graph().TypeOf(id); }
  Shape ShapeOf(ValueId id) const { return graph().TypeOf(id).shape; }
  DType DTypeOf(ValueId id) const { return graph().TypeOf(id).dtype; }
  int64_t RankOf(ValueId id) const { return graph().TypeOf(id).rank(); }
  std::string NameOf(ValueId id) const { return graph().values()[id].name; }
  bool IsQuantized(ValueId id) const { return graph().TypeOf(id).quantization.has_value(); }
  bool IsConstant(ValueId id) const { return graph().values()[id].constant.has_value(); }
  // Null for an input or a constant. Good until the next node is added.
  const Node* ProducerOf(ValueId id) const;

  // Whether the value is the same whatever the inputs hold.
  bool IsFixed(ValueId id) const { return fixed_[id]; }
  // Computes a value now, from the constants and from the arrays that the caller gave.
  Tensor Known(ValueId id);
  // The same as numbers, row by row; for quantised values the stored integers.
  Ints KnownInts(ValueId id);
  std::vector<double> KnownReals(ValueId id);
  // For a tensor of one element.
  int64_t KnownInt(ValueId id);
  double KnownReal(ValueId id);
  // For one bool.
  bool Holds(ValueId condition);

  // Runs `read`, which adds the nodes of one foreign operator. They take `name`, and an Error is
  // thrown again with `label` before it.
  // NOLINTNEXTLINE(misc-no-recursion): `read` may inline a function; kMaxNesting bounds that.
  void Within(const std::string& label, std::string name, auto read) {
    node_name_ = std::move(name);
    try {
      read();
    } catch (const Error& error) {
      Fail("{}: {}", label, std::string_view(error.what()));
    }
  }

  // Loops are unrolled. Call this before each trip, and it throws at the limit on all together.
  void CountIteration();

  // Names the value, and throws if its dtype or shape is not as the file declares.
  void Declare(ValueId id, const DeclaredType& declared, std::string name);
  // Once it has been read. A node that is opaque has its results from OpaqueResult.
  void Record(FileNode node) { file_nodes_.push_back(std::move(node)); }
  ValueId OpaqueResult(Tensor tensor);
  // What input k held in an earlier step.
  ValueId EarlierInput(size_t k, const Tensor& array);
  // Once, however often it is given.
  void Note(std::string note);

  // Leaves out what the outputs do not need, but never an input. If a node is opaque, the results
  // of all recorded nodes stay, since it may need them.
  Model Finish(std::vector<ValueId> outputs) &&;
  // The model, if the caller wants no more than its inputs. A reader asks once it has read those.
  std::optional<Model> FinishIfOnlyInputs();

 private:
  const Graph& graph() const { return builder_.graph(); }
  Tensor GivenValue(ValueId input);
  void Compute(const Node& node);
  std::vector<Tensor> RunAlone(Op op, std::vector<Tensor> operands, Attributes attributes) const;
  template <class Number>
  std::vector<Number> NumbersOf(const Tensor& tensor, DType dtype) const;

  const ReadOptions& options_;
  GraphBuilder builder_;
  // By ValueId.
  std::vector<bool> fixed_;
  std::map<ValueId, Tensor> computed_;
  bool depends_on_values_ = false;
  bool has_branches_ = false;
  int64_t iterations_ = 0;
  std::string node_name_;
  std::vector<FileNode> file_nodes_;
  std::vector<ValueId> earlier_inputs_;
  std::vector<DeclaredType> declared_inputs_;
  std::vector<std::string> notes_;
  std::set<std::string> noted_;
};

class UnsupportedModel : public Error {
 public:
  using Error::Error;
};

// Throws an UnsupportedModel that lists them all, if there are any. A reader calls it before the
// first node.
void RefuseUnsupported(const std::set<std::string>& operators_and_types);

}  // namespace lockstep::runtime
