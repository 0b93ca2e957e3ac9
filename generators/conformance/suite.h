// The systematic suite, derived from the operator table. It is the same on every run.
#pragma once

#include <cstdint>
#include <vector>

#include "generators/conformance/node_classes.h"
#include "generators/graphs/partial_graph.h"

namespace lockstep {

class ConformanceSuite {
 public:
  // An operator with one kind of data operand.
  struct Subject {
    Op op;
    DType dtype;
    bool quantized;
    std::vector<NodeClass> classes;
  };

  explicit ConformanceSuite(const Support& support) : ConformanceSuite(support, support) {}
  // The part of that suite whose operators and dtypes are among `chosen`.
  ConformanceSuite(const Support& chosen, const Support& support);

  int64_t size() const { return std::ssize(slots_); }
  // It may be called on several threads at once.
  EvaluatedCase CaseAt(int64_t index) const;
  // The others have a node for each length up to four vectors, or two of a real layer's size.
  bool HasOneNode(int64_t index) const { return slots_[index].family < Family::kLengths; }

  std::span<const Subject> subjects() const { return subjects_; }

 private:
  enum class Family : uint8_t { kEdgeShape, kTellingValues, kLengths, kRealSize };
  struct Slot {
    Family family;
    uint32_t subject;
    uint32_t node_class;
    uint32_t shape;
  };

  void AddSubject(Subject subject);

  Support support_;
  std::vector<Subject> subjects_;
  std::vector<Slot> slots_;
};

}  // namespace lockstep
