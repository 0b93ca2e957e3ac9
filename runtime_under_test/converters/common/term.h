// Lets an operator that a format defines by a formula be written as that formula.
#pragma once

#include <concepts>

#include "runtime_under_test/converters/common/movement.h"

namespace lockstep::runtime {

struct Term {
  Importer* to;
  ValueId id;

  Term(Importer& importer, ValueId value) : to(&importer), id(value) {}

  DType dtype() const { return to->DTypeOf(id); }
  Shape shape() const { return to->ShapeOf(id); }
  Term With(ValueId other) const { return {*to, other}; }
  Term Reshaped(const Shape& other) const { return With(Reshape(*to, id, other)); }
  // Integers wrap, as in ONNX's Cast.
  Term As(DType other) const { return {*to, Cast(*to, id, other, Overflow::kWrap)}; }
  Term Number(double value) const { return {*to, ScalarLike(*to, id, value)}; }
};

inline Term Apply(Op op, Term x) { return {*x.to, x.to->Add(op, {x.id})}; }
inline Term Apply(Op op, Term a, Term b) { return {*a.to, a.to->Add(op, {a.id, b.id})}; }
inline Term Apply(Op op, Term a, double b) { return Apply(op, a, a.Number(b)); }
inline Term Apply(Op op, double a, Term b) { return Apply(op, b.Number(a), b); }

inline Term Clamp(Term x, double low, double high) {
  return {*x.to, x.to->Add(Op::kClamp, {x.id, x.Number(low).id, x.Number(high).id})};
}

inline Term Select(Term condition, Term a, Term b) {
  return {*a.to, a.to->Add(Op::kWhere, {condition.id, a.id, b.id})};
}

inline Term Reduce(Op op, Term x, const Ints& axes, bool keep_dims = true) {
  return {*x.to, x.to->Add(op, {x.id}, {{Attr::kAxes, axes}, {Attr::kKeepDims, keep_dims}})};
}

template <class A, class B>
concept EitherIsTerm = std::same_as<A, Term> || std::same_as<B, Term>;

// clang-format off
template <class A, EitherIsTerm<A> B> Term operator+(A a, B b) { return Apply(Op::kAdd, a, b); }
template <class A, EitherIsTerm<A> B> Term operator-(A a, B b) { return Apply(Op::kSub, a, b); }
template <class A, EitherIsTerm<A> B> Term operator*(A a, B b) { return Apply(Op::kMul, a, b); }
template <class A, EitherIsTerm<A> B> Term operator/(A a, B b) { return Apply(Op::kDiv, a, b); }
template <class A, EitherIsTerm<A> B> Term operator<(A a, B b) { return Apply(Op::kLess, a, b); }
// clang-format on

}  // namespace lockstep::runtime
