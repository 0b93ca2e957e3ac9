// One operator of the file while it is being read. Its rule has been checked by then.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <vector>

#include "runtime_under_test/converters/common/arithmetic.h"
#include "runtime_under_test/converters/common/movement.h"
#include "runtime_under_test/converters/tflite/file.h"

namespace lockstep::runtime::tflite {

using Values = std::vector<ValueId>;

// What gives their values to weights that are quantised in blocks along their last axis.
struct Blocks {
  // In f32.
  ValueId scales;
  int64_t size;
};

struct Call {
  Importer& to;
  const wire::Operator& op;
  // None for one that is left out.
  std::vector<std::optional<ValueId>> inputs;
  std::vector<DeclaredType> results;
  // For input 1.
  std::optional<Blocks> blocks;
  // By position: what the operator leaves in its inputs that are variable tensors.
  std::map<size_t, ValueId>& updates;

  bool Has(size_t k) const { return k < inputs.size() && inputs[k]; }
  const DeclaredType& result() const { return results.front(); }

  ValueId In(size_t k) const;
  // Its stored integers.
  ValueId Plain(size_t k) const { return Reinterpret(to, In(k), std::nullopt); }
  // For an operator that only moves stored integers about, and may keep a single scale on them.
  ValueId Stored(size_t k) const;
  // For such an operator's further operands, whose own scale it ignores.
  ValueId StoredLike(size_t k, ValueId first) const;
  // For arithmetic, which ignores the scale of a 32-bit or 64-bit integer.
  ValueId Number(size_t k) const;
  Values Numbers() const;
  ValueId Real(size_t k) const { return RealValue(to, Number(k)); }

  // Weights or a table for an operator that gives floats. The kernels read their bytes as signed,
  // even if the file says UINT8, and ignore their zero points.
  ValueId HybridWeights(size_t k) const;

  // Shapes, axes and the like, which must be known now.
  Ints List(size_t k) const;
  int64_t Int(size_t k) const;
  int64_t Axis(size_t k, ValueId x) const { return PositiveAxis(Int(k), to.RankOf(x)); }

  // The operand, which must have a rank in this range.
  ValueId OfRank(ValueId x, int64_t lowest, int64_t highest) const;
  ValueId OfRank(ValueId x, int64_t rank) const { return OfRank(x, rank, rank); }
  // Throws if the result is declared otherwise. It keeps a damaged size from costing memory.
  void ExpectSize(int64_t axis, int64_t size) const;

  // The defaults, if the operator has no such table.
  template <class Table>
  const Table& Options() const {
    // An empty vtable, and a table that points back at it.
    static constexpr std::array<uint32_t, 2> kEmptyTable = {0x0004'0004, 4};
    const Table* table = op.options_as<Table>();
    return table ? *table : *reinterpret_cast<const Table*>(&kEmptyTable[1]);
  }

  // An option of a custom operator, which is false if it is absent.
  bool CustomFlag(const char* name) const;

  // As the first result is declared.
  ValueId Compute(Op operation, Values operands, Attributes attributes = {}) const;
  ValueId Represent(ValueId x) const { return Represented(to, x, result()); }
  ValueId Activate(ValueId x, wire::Activation activation) const;
};

}  // namespace lockstep::runtime::tflite
