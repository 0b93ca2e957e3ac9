// One node of a file, as the function that reads its operator sees it.
#pragma once

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "runtime_under_test/converters/common/arithmetic.h"
#include "runtime_under_test/converters/common/movement.h"
#include "runtime_under_test/converters/mslite/container.h"

namespace lockstep::runtime::mslite {

using Values = std::vector<ValueId>;

class Call {
 public:
  // `values` has those of the file's tensors that are inputs or have been computed.
  Call(Importer& importer, const Container& model, const StoredNode& node, Op row_op,
       std::span<const std::optional<ValueId>> values);

  Importer& to;
  // The graph's operator that the table names for this one.
  Op op;
  // What the file declares of each result.
  std::vector<DeclaredType> results;

  template <class Table>
  const Table& Get() const {
    if (!attributes_) Fail("it has no attributes");
    return *static_cast<const Table*>(attributes_);
  }

  // These restate a node of MSL1 in the terms of MSL2.
  void SetAttributes(const void* table) { attributes_ = table; }
  void AddOperand(ValueId operand) { added_.push_back(operand); }

  size_t operand_count() const { return node_.inputs.size() + added_.size(); }
  bool IsFromBefore(int major, int minor) const { return model_.release < std::pair(major, minor); }
  msl::Layout LayoutOf(size_t i) const { return model_.tensors[node_.inputs[i]]->layout(); }

  // A constant that is quantised per channel is so along `channel_axis`.
  ValueId Operand(size_t i, int64_t channel_axis = 0);
  Values Operands();
  // Dequantised, if it is quantised.
  ValueId Real(size_t i) { return RealValue(to, Operand(i)); }
  // Never quantised.
  ValueId Stored(size_t i) { return Reinterpret(to, Operand(i), std::nullopt); }
  Ints Integers(size_t i) { return to.KnownInts(Operand(i)); }
  int64_t Integer(size_t i) { return to.KnownInt(Operand(i)); }
  // Of rank 4, and moved from NHWC to the graph's layout.
  ValueId Image(size_t i);

  // With the type that the file declares for the first result.
  ValueId Compute(Op computed, Values operands, Attributes attributes = {});
  // The same for a product or a convolution, whose bias is the node's third input if it has one.
  ValueId Weighted(Op product, ValueId x, ValueId weights, Attributes attributes = {});
  ValueId Activated(ValueId x, msl::ActivationType fused);
  // x * scale + shift, without the steps that change nothing.
  ValueId Affine(ValueId x, double scale, double shift = 0);

 private:
  const Container& model_;
  const StoredNode& node_;
  std::span<const std::optional<ValueId>> values_;
  const void* attributes_;
  Values added_;
};

inline constexpr uint8_t kAnyNumber = 255;

// A row of the table of operators.
struct OperatorReader {
  struct Tag {
    constexpr Tag(auto tag) : number(std::to_underlying(tag)) {}
    uint8_t number;
  };

  Tag tag;
  uint8_t fewest_operands;
  uint8_t most_operands;
  Values (*read)(Call& call);
  // For a function that reads several operators.
  Op op = {};
};

}  // namespace lockstep::runtime::mslite
