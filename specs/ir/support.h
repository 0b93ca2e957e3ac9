#pragma once

#include <array>

#include "specs/ir/graph.h"

namespace lockstep {

// A set of pairs of operator and dtype: what a target runs, or what a campaign draws from.
class Support {
 public:
  // Every pair that the operator table admits among these operators and dtypes.
  static Support Of(OpSet ops = OpSet::All(), DTypeSet dtypes = kAllDTypes) {
    Support support;
    for (Op op : ops.Members()) support[op] = SpecOf(op).AnyDTypes() & dtypes;
    return support;
  }

  DTypeSet& operator[](Op op) { return dtypes_[static_cast<size_t>(op)]; }
  DTypeSet operator[](Op op) const { return dtypes_[static_cast<size_t>(op)]; }

  // Those that any operator has.
  DTypeSet dtypes() const {
    DTypeSet all;
    for (DTypeSet of_op : dtypes_) all = all | of_op;
    return all;
  }

  // The nodes of its regions too.
  bool Covers(const Graph& graph, const Node& node) const;

  Support operator&(Support other) const {
    for (size_t i = 0; i < kOpCount; ++i) other.dtypes_[i] = other.dtypes_[i] & dtypes_[i];
    return other;
  }
  bool operator==(const Support&) const = default;

 private:
  std::array<DTypeSet, kOpCount> dtypes_;
};

}  // namespace lockstep
