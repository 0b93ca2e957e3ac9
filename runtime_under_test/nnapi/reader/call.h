#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "runtime_under_test/nnapi/reader/operands.h"

namespace lockstep::runtime::nnapi {

// Indices that must lie from 0 to below `limit`, or else the execution fails.
struct IndexCheck {
  ValueId indices;
  int64_t limit;
};

// One operation that is being read. Its operands have the types that its operator asks for.
struct Call {
  Importer& to;
  const ModelSpec& model;
  const OperationSpec& operation;
  // None for one that is left out.
  std::vector<std::optional<ValueId>> inputs;
  // Of the first output.
  DeclaredType result;
  std::vector<IndexCheck>& index_checks;
  // Adds the operations of another model, on these inputs. Gives its outputs.
  std::function<std::vector<ValueId>(const ModelSpec&, std::span<const ValueId>)> inline_model;

  bool Has(size_t k) const { return k < inputs.size() && inputs[k]; }
  // Throws if it is left out.
  ValueId operator[](size_t k) const;
  const OperandSpec& Operand(size_t k) const { return model.operands[operation.inputs[k]]; }

  int64_t Int(size_t k) const { return to.KnownInt((*this)[k]); }
  double Real(size_t k) const { return to.KnownReal((*this)[k]); }
  // Of a tensor of rank 1.
  Ints List(size_t k) const;
  // From a tensor [axes, 2], in the order of the attribute `pads`.
  Ints Pads(size_t k, int64_t axes) const;
  // False if it is left out.
  bool Flag(size_t k) const { return Has(k) && Int(k) != 0; }
  // Of input 0, counted from the front; the last if it is left out.
  int64_t Axis(size_t k) const;

  // Applies the fuse code in input k.
  ValueId Fused(ValueId y, size_t k) const;

  // Input 0 with its channels first, and the way back. Input k says whether they are so already.
  ValueId Image(size_t k) const;
  ValueId InLayout(ValueId y, size_t k) const;

  // A composition works on f32, so that it rounds once as a single operator would.
  ValueId Widened(size_t k) const;
  ValueId Narrowed(ValueId y) const;
};

}  // namespace lockstep::runtime::nnapi
