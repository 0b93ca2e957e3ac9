// Lets a graph be written down as formulas.
#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <vector>

#include "specs/ir/graph.h"

namespace lockstep {

// An input, a constant, or a result of an operator on other symbols. It belongs to no graph, so the
// order in which a compiler evaluates a formula's terms does not change the order of the nodes.
// Each method throws an Error if the operands break the operator's rules.
class Symbol {
 public:
  struct Definition {
    std::vector<TensorType> types;
    // Of an input or a constant.
    std::optional<Tensor> tensor;
    bool constant = false;
    // Of a node.
    Op op = {};
    std::vector<Symbol> operands;
    Attributes attributes;
  };

  static Symbol Input(Tensor tensor);
  static Symbol Constant(Tensor tensor);
  static std::vector<Symbol> Results(Op op, std::vector<Symbol> operands, Attributes attributes);

  const Definition& definition() const { return *definition_; }
  // Which of the definition's results it is.
  size_t result() const { return result_; }
  const TensorType& type() const { return definition_->types[result_]; }
  const Shape& shape() const { return type().shape; }
  int64_t rank() const { return type().rank(); }

  // The operator, with this as its first operand.
  Symbol operator()(Op op, std::vector<Symbol> others = {}, Attributes attributes = {}) const;
  // A constant of rank 0 in its dtype.
  Symbol Number(double value) const;
  // Adds no cast to its own dtype.
  Symbol As(DType dtype) const;
  Symbol Reshaped(const Shape& other) const;
  Symbol Transposed(const Ints& permutation) const;
  Symbol Sliced(int64_t axis, int64_t start, int64_t size, int64_t step = 1) const;
  // It keeps the axes.
  Symbol Reduced(Op op, const Ints& axes) const;

 private:
  Symbol(std::shared_ptr<const Definition> definition, size_t result)
      : definition_(std::move(definition)), result_(result) {}

  std::shared_ptr<const Definition> definition_;
  size_t result_;
};

inline Symbol Apply(Op op, const Symbol& a, const Symbol& b) { return a(op, {b}); }
inline Symbol Apply(Op op, const Symbol& a, double b) { return a(op, {a.Number(b)}); }
inline Symbol Apply(Op op, double a, const Symbol& b) { return b.Number(a)(op, {b}); }

template <class A, class B>
concept EitherIsSymbol = std::same_as<A, Symbol> || std::same_as<B, Symbol>;

// clang-format off
template <class A, EitherIsSymbol<A> B> Symbol operator+(const A& a, const B& b) { return Apply(Op::kAdd, a, b); }
template <class A, EitherIsSymbol<A> B> Symbol operator-(const A& a, const B& b) { return Apply(Op::kSub, a, b); }
template <class A, EitherIsSymbol<A> B> Symbol operator*(const A& a, const B& b) { return Apply(Op::kMul, a, b); }
template <class A, EitherIsSymbol<A> B> Symbol operator/(const A& a, const B& b) { return Apply(Op::kDiv, a, b); }
// clang-format on

// The graph that computes these, with the tensors of its inputs.
Case CaseOf(const std::vector<Symbol>& outputs);

}  // namespace lockstep
