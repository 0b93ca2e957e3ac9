// What the lowerings to NNAPI work with.
//
// NNAPI has no rank 0, no i64 and no plain 8-bit integers. Tensors keep those types here, and
// become [1], TENSOR_INT32 and a scale of 1 when the model is assembled.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "reference/converters/common/flat_model.h"
#include "reference/converters/common/queries.h"
#include "specs/schemas/nnapi_model.h"

namespace lockstep::nnapi::client {

// A tensor of the flat model, or a parameter with its value.
using Argument = std::variant<TensorIndex, OperandSpec>;
using Arguments = std::vector<Argument>;

OperandSpec Int(int64_t value);
OperandSpec Flag(bool value);
// FLOAT16 for f16, and else FLOAT32.
OperandSpec Real(double value, DType dtype);
// The one element of a constant: a float scalar, or for integers an INT32.
OperandSpec ScalarParameter(const Tensor& constant);
OperandSpec List(const Ints& values);
// From the attribute `pads` to a tensor [axes, 2].
OperandSpec PadPairs(const Ints& pads);
OperandSpec OmittedList();

// [1] for rank 0.
Shape AtLeastRankOne(Shape shape);

// The rest of a FlatOperator, whose inputs are the tensors among these arguments.
struct Detail {
  OperationCode code;
  Arguments arguments;
  // Whether its inputs' values decide the sizes of its results.
  bool has_open_results = false;
};

struct Emitter : FlatEmitter {
  std::vector<Detail>& details;

  Tensors EmitMany(OperationCode code, Arguments arguments,
                   std::span<const TensorType> results) const;
  TensorIndex Emit(OperationCode code, Arguments arguments, const TensorType& result) const;
  // Adds no operation if the tensor has that shape already.
  TensorIndex Reshaped(TensorIndex index, const Shape& shape) const;

  // The value for an operation's fuse code.
  OperandSpec Fuse() const;

  // An operation on images takes them channels last, or under Respelling::kOtherLayout as they are.
  // These give its first input, any other image, its layout flag, and its result.
  TensorIndex Image() const { return InLayout(In(0)); }
  TensorIndex InLayout(TensorIndex image) const;
  OperandSpec Layout() const { return Flag(Uses(Respelling::kOtherLayout)); }
  TensorIndex EmitImage(OperationCode code, Arguments arguments) const;
  // Whether to leave off the layout flag and what follows it, where those are the defaults.
  bool OmitsLayout() const;
};

}  // namespace lockstep::nnapi::client
