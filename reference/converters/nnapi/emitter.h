// What the writer of one operator works with.
//
// NNAPI has no rank 0, no i64 and no plain 8-bit integers. Tensors keep those types here, and
// become [1], TENSOR_INT32 and a scale of 1 when the model is assembled.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "reference/converters/common/listing.h"
#include "specs/schemas/nnapi_model.h"

namespace lockstep::nnapi::client {

// A node with its graph.
struct Site {
  Site(const Graph& whole, const Node& part)
      : graph(whole),
        node(part),
        attributes(part.attributes),
        x(TypeOf(DataOperand(part.op))),
        y(whole.TypeOf(part.results.front())) {}

  const TensorType& TypeOf(size_t k) const { return graph.TypeOf(node.operands[k]); }
  const std::optional<Tensor>& ConstantOf(size_t k) const {
    return graph.values()[node.operands[k]].constant;
  }

  const Graph& graph;
  const Node& node;
  const Attributes& attributes;
  // The types of its data operand and of its first result.
  const TensorType& x;
  const TensorType& y;
};

// A tensor of the listing, or a parameter with its value.
using Argument = std::variant<TensorIndex, OperandSpec>;
using Arguments = std::vector<Argument>;

OperandSpec Int(int64_t value);
OperandSpec Flag(bool value);
// FLOAT16 for f16, and else FLOAT32.
OperandSpec Real(double value, DType dtype);
// The one element of a constant: a float scalar, or for integers an INT32.
OperandSpec ScalarOf(const Tensor& constant);
OperandSpec List(const Ints& values);
// From the attribute `pads` to a tensor [axes, 2].
OperandSpec PadPairs(const Ints& pads);
OperandSpec OmittedList();

// [1] for rank 0.
Shape Lifted(Shape shape);

// What a listing's step does not say. The step's inputs are the tensors among the arguments.
struct Detail {
  OperationCode code;
  Arguments arguments;
};

// A model that is being written.
struct Draft {
  ListingBuilder listing;
  Spelling spelling;
  std::vector<Detail> details;
};

class Emitter : public Site {
 public:
  Emitter(const Site& site, Draft& draft, std::optional<FusedActivation> activation)
      : Site(site), draft_(draft), activation_(activation) {}

  bool Spells(Respelling respelling) const { return draft_.spelling.contains(respelling); }

  TensorIndex operator[](size_t k) const { return draft_.listing.Of(node.operands[k]); }
  TensorType TypeAt(TensorIndex index) const { return draft_.listing[index].type; }

  std::vector<TensorIndex> EmitMany(OperationCode code, Arguments arguments,
                                    std::span<const TensorType> results);
  TensorIndex Emit(OperationCode code, Arguments arguments, const TensorType& result);
  TensorIndex Constant(Tensor tensor) { return draft_.listing.AddConstant(std::move(tensor)); }

  // These two add no operation that would change nothing.
  TensorIndex Reshaped(TensorIndex index, const Shape& shape);
  TensorIndex Transposed(TensorIndex index, const Ints& permutation);
  TensorIndex AddTranspose(TensorIndex index, const Ints& permutation);

  // An axis of the data operand, perhaps counted from the end.
  int64_t Axis(int64_t axis) const;

  // The fuse code. Unless it is NONE, the activation after this node is then written.
  OperandSpec Fuse();
  bool has_fused() const { return has_fused_; }

  // For an operation on images: its input, the layout flag and, given the arguments, its result.
  TensorIndex Image() { return InLayout((*this)[0]); }
  TensorIndex InLayout(TensorIndex image);
  OperandSpec Layout() const { return Flag(Spells(Respelling::kOtherLayout)); }
  TensorIndex EmitImage(OperationCode code, Arguments arguments);
  // Whether to leave off the layout flag and what follows it, where those are the defaults.
  bool OmitsLayout() const;

 private:
  Draft& draft_;
  std::optional<FusedActivation> activation_;
  bool has_fused_ = false;
};

}  // namespace lockstep::nnapi::client
