#include <array>
#include <numbers>
#include <utility>

#include "reference/converters/common/rewrites/rewrites.h"

namespace lockstep::rewrites {
namespace {

using enum Op;

constexpr OpSet OpsFromTo(Op first, Op last) {
  OpSet ops;
  for (auto op = std::to_underlying(first); op <= std::to_underlying(last); ++op) {
    ops.Insert(static_cast<Op>(op));
  }
  return ops;
}

constexpr OpSet kOnEachElement = OpsFromTo(kNeg, kCast);

Values WithoutBroadcasting(Rewriter& r) {
  Values operands = r.node.operands;
  for (ValueId& id : operands) id = r.Broadcast(id, r.results[0].shape);
  return operands == r.node.operands ? Values() : r.Again(operands);
}

Values WithEqualRanks(Rewriter& r) {
  Values operands = r.node.operands;
  for (ValueId& id : operands) {
    Shape shape = r.TypeOf(id).shape;
    shape.insert(shape.begin(), r.results[0].shape.size() - shape.size(), 1);
    id = r.Reshape(id, shape);
  }
  return operands == r.node.operands ? Values() : r.Again(operands);
}

Values AsVectors(Rewriter& r) {
  const TensorType& y = r.results[0];
  if (y.rank() == 1) return {};
  Values operands = r.node.operands;
  for (ValueId& id : operands) {
    if (r.TypeOf(id).element_count() != 1) id = r.Broadcast(id, y.shape);
    id = r.Reshape(id, {r.TypeOf(id).element_count()});
  }
  return {r.Reshape(r.Again(operands).front(), y.shape)};
}

// A formula for one operator. `x` and `y` are its first and last operands.
struct Terms {
  Rewriter& r;
  ValueId x = r.node.operands.front();
  ValueId y = r.node.operands.back();

  ValueId operator()(Op op, auto... operands) const { return r.Add(op, {Of(operands)...}); }
  double Attribute(Attr attr) const { return r.attributes().Real(attr); }

 private:
  static ValueId Of(ValueId id) { return id; }
  ValueId Of(double number) const { return r.Number(number); }
};

bool Always(const Rewriter& /*r*/) { return true; }
bool IsPlain(const Rewriter& r) { return !r.x.quantization; }
bool IsFloat(const Rewriter& r) { return kFloats.contains(r.x.dtype); }
bool IsBool(const Rewriter& r) { return r.x.dtype == DType::kBool; }
bool HasSign(const Rewriter& r) { return IsPlain(r) && (kSigned | kFloats).contains(r.x.dtype); }

template <bool (*kApplies)(const Rewriter&)>
constexpr Rewrite Fallback(Op op, auto formula, bool decomposes = false) {
  const auto apply = [](Rewriter& r) {
    return kApplies(r) ? Values{decltype(formula)()(Terms{r})} : Values();
  };
  return {{op}, apply, decomposes};
}

constexpr Rewrite Decomposition(Op op, auto formula) {
  return Fallback<MayRoundBetween>(op, formula, true);
}

ValueId GeluFormula(const Terms& t) {
  using namespace std::numbers;
  const auto odd_part = [&] {
    if (t.r.attributes().Chosen<Approximation>(Attr::kApproximation) == Approximation::kNone) {
      return t(kErf, t(kMul, t.x, sqrt2 / 2));
    }
    const ValueId cube = t(kMul, t(kMul, t.x, t.x), t.x);
    return t(kTanh, t(kMul, t(kAdd, t.x, t(kMul, cube, 0.044715)), sqrt2 * inv_sqrtpi));
  };
  return t(kMul, t(kMul, t.x, t(kAdd, odd_part(), 1.0)), 0.5);
}

}  // namespace

std::span<const Rewrite> OfElementwise() {
  using T = const Terms&;
  // clang-format off
  static constexpr auto kTable = std::to_array<Rewrite>({
    {kOnEachElement, WithEqualRanks},
    {kOnEachElement, WithoutBroadcasting},
    {kOnEachElement | OpSet{kQuantize, kDequantize, kRequantize}, AsVectors},

    Fallback<IsFloat>(kNeg, [](T t) { return t(kMul, t.x, -1.0); }),
    Fallback<IsPlain>(kNeg, [](T t) { return t(kSub, 0.0, t.x); }),
    Fallback<HasSign>(kAbs, [](T t) { return t(kMaximum, t.x, t(kNeg, t.x)); }),
    Fallback<HasSign>(kSign, [](T t) {
      const ValueId otherwise = t(kWhere, t(kLess, t.x, 0.0), -1.0, 0.0);
      return t(kWhere, t(kGreater, t.x, 0.0), 1.0, otherwise);
    }),
    Fallback<Always>(kCeil, [](T t) { return t(kNeg, t(kFloor, t(kNeg, t.x))); }),
    Fallback<Always>(kTrunc, [](T t) {
      const ValueId negative = t(kLess, t.x, 0.0);
      const ValueId above = t(kCeil, t.x);
      return t(kWhere, negative, above, t(kFloor, t.x));
    }),
    Fallback<Always>(kReciprocal, [](T t) { return t(kDiv, 1.0, t.x); }),
    Fallback<MayRoundBetween>(kFloorDiv, [](T t) { return t(kFloor, t(kDiv, t.x, t.y)); }),
    Fallback<MayRoundBetween>(kTruncDiv, [](T t) { return t(kTrunc, t(kDiv, t.x, t.y)); }),

    Fallback<IsPlain>(kRelu, [](T t) { return t(kMaximum, t.x, 0.0); }, true),
    Fallback<Always>(kClamp, [](T t) {
      return t(kMinimum, t(kMaximum, t.x, t.r.operand(1)), t.y);
    }, true),
    Fallback<IsFloat>(kPrelu, [](T t) {
      const ValueId positive = t(kGreater, t.x, 0.0);
      return t(kWhere, positive, t.x, t(kMul, t.x, t.y));
    }),
    Decomposition(kLeakyRelu, [](T t) { return t(kPrelu, t.x, t.Attribute(Attr::kAlpha)); }),
    Decomposition(kRsqrt, [](T t) { return t(kReciprocal, t(kSqrt, t.x)); }),
    Decomposition(kSilu, [](T t) { return t(kMul, t.x, t(kSigmoid, t.x)); }),
    Decomposition(kHardSwish, [](T t) { return t(kMul, t.x, t(kHardSigmoid, t.x)); }),
    Decomposition(kHardSigmoid, [](T t) {
      const ValueId slope = t(kMul, t.x, t.Attribute(Attr::kAlpha));
      return t(kClamp, t(kAdd, slope, t.Attribute(Attr::kBeta)), 0.0, 1.0);
    }),
    Decomposition(kGelu, [](T t) { return GeluFormula(t); }),
    Decomposition(kElu, [](T t) {
      const ValueId positive = t(kGreater, t.x, 0.0);
      const ValueId tail = t(kMul, t(kSub, t(kExp, t.x), 1.0), t.Attribute(Attr::kAlpha));
      return t(kWhere, positive, t.x, tail);
    }),
    Decomposition(kSoftplus, [](T t) {
      const ValueId bend = t(kLog, t(kAdd, t(kExp, t(kNeg, t(kAbs, t.x))), 1.0));
      return t(kAdd, t(kRelu, t.x), bend);
    }),

    Fallback<Always>(kIsNan, [](T t) { return t(kNotEqual, t.x, t.x); }),
    Fallback<Always>(kNotEqual, [](T t) { return t(kNot, t(kEqual, t.x, t.y)); }),
    Fallback<Always>(kLess, [](T t) { return t(kGreater, t.y, t.x); }),
    Fallback<Always>(kGreater, [](T t) { return t(kLess, t.y, t.x); }),
    Fallback<Always>(kGreaterEqual, [](T t) { return t(kLessEqual, t.y, t.x); }),
    Fallback<Always>(kLessEqual, [](T t) {
      const ValueId less = t(kLess, t.x, t.y);
      return t(kOr, less, t(kEqual, t.x, t.y));
    }),
    Fallback<IsBool>(kXor, [](T t) { return t(kNotEqual, t.x, t.y); }),
    Fallback<IsBool>(kMaximum, [](T t) { return t(kOr, t.x, t.y); }),
    Fallback<IsBool>(kMinimum, [](T t) { return t(kAnd, t.x, t.y); }),
  });
  // clang-format on
  return kTable;
}

}  // namespace lockstep::rewrites
