#include "reference/converters/common/open_sizes.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <set>

#include "reference/converters/common/constants.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

// A longer list holds no sizes or axes.
constexpr int64_t kMostComputedElements = 2 * kMaxRank;

bool AreAllEqual(const auto& items) {
  return std::ranges::adjacent_find(items, std::not_equal_to()) == items.end();
}

// With `exact`, only if it needs no factor, divisor or offset.
std::optional<SizeFormula> FitLine(const Ints& values, const Ints& x, SizeFormula formula,
                                   bool exact) {
  if (values == x) return formula;
  const auto other = std::ranges::find_if(x, [&](int64_t size) { return size != x.front(); });
  if (exact || other == x.end()) return std::nullopt;
  const int64_t rise = values[other - x.begin()] - values.front();
  const int64_t run = *other - x.front();
  const int64_t common = std::gcd(rise, run) * (run < 0 ? -1 : 1);
  formula.factor = rise / common;
  formula.divisor = run / common;
  formula.offset = values.front() - formula.factor * x.front() / formula.divisor;
  for (const auto [value, size] : std::views::zip(values, x)) {
    // Formats differ in how they divide a negative number.
    if (formula.factor < 0 && formula.divisor > 1) return std::nullopt;
    if (formula.offset + formula.factor * size / formula.divisor != value) return std::nullopt;
  }
  return formula;
}

std::optional<std::vector<SizeFormula>> FitEach(std::span<const Ints> lists,
                                                const KnownSizes& known) {
  std::vector<SizeFormula> formulas;
  for (size_t i = 0; i < lists.front().size(); ++i) {
    const Ints values(std::from_range,
                      lists | std::views::transform([&](const Ints& list) { return list[i]; }));
    const std::optional<SizeFormula> formula = FitFormula(values, known);
    if (!formula) return std::nullopt;
    formulas.push_back(*formula);
  }
  return formulas;
}

// The first element of all, if each of the constants goes up from that one in these steps.
std::optional<Scalar> FirstOfProgression(std::span<const Tensor* const> constants, int step) {
  std::optional<Scalar> first;
  for (const Tensor* constant : constants) {
    for (const auto [i, element] : std::views::enumerate(ReadScalars(*constant))) {
      if (element != first.value_or(element) + (step == 0 ? 0 : i)) return std::nullopt;
      if (!first) first = element;
    }
  }
  return first.value_or(0);
}

// Nothing unless they are few, and could all be sizes.
std::optional<Ints> AsSizes(const Tensor& constant) {
  if (constant.type().element_count() > kMostComputedElements) return std::nullopt;
  Ints sizes;
  for (Scalar element : ReadScalars(constant)) {
    if (std::rint(element) != element || std::abs(element) > kMaxElements) return std::nullopt;
    sizes.push_back(static_cast<int64_t>(element));
  }
  return sizes;
}

std::optional<ComputedConstant> AsComputed(std::span<const Tensor* const> constants,
                                           const KnownSizes& known) {
  const TensorType& type = constants.front()->type();
  std::vector<Ints> shapes;
  for (const Tensor* constant : constants) {
    if (constant->type().rank() != type.rank() || constant->type().WithShape(type.shape) != type) {
      return std::nullopt;
    }
    shapes.push_back(constant->shape());
  }
  if (type.quantization || (kPacked | kLowBit | kComplexes).contains(type.dtype))
    return std::nullopt;
  ComputedConstant computed = {.kind = ComputedConstant::Kind::kElements, .type = type};
  std::vector<Ints> lists = shapes;
  if (AreAllEqual(shapes)) {
    for (auto [list, constant] : std::views::zip(lists, constants)) {
      std::optional<Ints> sizes = AsSizes(*constant);
      if (!sizes) return std::nullopt;
      list = *std::move(sizes);
    }
  } else {
    std::optional<Scalar> first = FirstOfProgression(constants, 0);
    computed.kind = first ? ComputedConstant::Kind::kFill : ComputedConstant::Kind::kCount;
    if (!first) first = FirstOfProgression(constants, 1);
    if (!first ||
        (computed.kind == ComputedConstant::Kind::kCount && std::rint(*first) != *first)) {
      return std::nullopt;
    }
    computed.first = MakeTensor({type.dtype}, std::vector{*first});
  }
  std::optional<std::vector<SizeFormula>> formulas = FitEach(lists, known);
  if (!formulas) return std::nullopt;
  computed.formulas = *std::move(formulas);
  return computed;
}

std::optional<ComputedConstant> IfItVaries(std::span<const Listing> listings, TensorIndex index,
                                           const KnownSizes& known) {
  const std::vector constants(std::from_range, listings | std::views::transform([&](auto& each) {
                                                 return each.tensors[index].constant;
                                               }));
  if (std::ranges::contains(constants, nullptr)) throw ExportError("a constant is not always one");
  if (std::ranges::all_of(constants, [&](const Tensor* x) { return *x == *constants[0]; }))
    return std::nullopt;
  std::optional<ComputedConstant> computed = AsComputed(constants, known);
  if (!computed) {
    throw ExportError(StrFormat("a constant of {} depends on an open size in no simple way",
                                constants[0]->type()));
  }
  return computed;
}

std::vector<Ints> SizesOf(std::span<const Listing> listings, TensorIndex index) {
  const std::optional<Shape>& first = listings.front().tensors[index].shape;
  std::vector<Ints> by_axis(first ? first->size() : 0);
  for (const Listing& listing : listings) {
    const std::optional<Shape>& shape = listing.tensors[index].shape;
    if (shape.has_value() != first.has_value() || (shape && shape->size() != by_axis.size())) {
      throw ExportError("a tensor's rank would depend on a size that is open");
    }
    for (size_t axis = 0; axis < by_axis.size(); ++axis)
      by_axis[axis].push_back(shape.value()[axis]);
  }
  for (Ints& sizes : by_axis) {
    if (AreAllEqual(sizes)) sizes.clear();
  }
  return by_axis;
}

class Computation {
 public:
  explicit Computation(const SizeWriter& writer) : writer_(writer) {}

  void Write(const ComputedConstant& computed) const {
    using enum ComputedConstant::Kind;
    const TensorType& type = computed.type;
    const TensorType integers = {writer_.dtype, type.shape};
    TensorIndex result = List(computed.formulas);
    if (computed.kind == kFill) {
      writer_.emit(SizeOp::kExpand, {writer_.constant(computed.first.value()), result}, type);
      return;
    }
    if (computed.kind == kCount) {
      result = writer_.emit(SizeOp::kReshape, {Count(computed), result}, integers);
    } else if (type.rank() != 1) {
      result = writer_.emit(SizeOp::kReshape, {result, Integers(type.shape)}, integers);
    }
    if (type.dtype != writer_.dtype) writer_.emit(SizeOp::kCast, {result}, type);
  }

 private:
  TensorIndex Integers(const Ints& values, std::optional<Shape> shape = {}) const {
    return writer_.constant(IntegerTensor(values, writer_.dtype, std::move(shape)));
  }

  TensorIndex Apply(SizeOp op, TensorIndex a, TensorIndex b) const {
    return writer_.emit(op, {a, b}, {writer_.dtype, {1}});
  }

  // Of the shape [1].
  TensorIndex Number(const SizeFormula& formula) const {
    std::optional<TensorIndex> x;
    for (const auto& [tensor, axis] : formula.sizes) {
      const TensorIndex shape =
          writer_.emit(SizeOp::kShape, {tensor}, {writer_.dtype, {writer_.rank_of(tensor)}});
      const TensorIndex size = Apply(SizeOp::kGather, shape, Integers({axis}));
      x = x ? Apply(formula.is_sum ? SizeOp::kAdd : SizeOp::kMul, *x, size) : size;
    }
    if (!x) return Integers({formula.offset});
    if (formula.factor != 1) x = Apply(SizeOp::kMul, *x, Integers({formula.factor}));
    if (formula.divisor != 1) x = Apply(SizeOp::kDiv, *x, Integers({formula.divisor}));
    return formula.offset == 0 ? *x : Apply(SizeOp::kAdd, *x, Integers({formula.offset}));
  }

  TensorIndex List(std::span<const SizeFormula> formulas) const {
    Tensors numbers;
    for (const SizeFormula& formula : formulas) numbers.push_back(Number(formula));
    if (numbers.size() == 1) return numbers.front();
    return writer_.emit(SizeOp::kConcat, numbers, {writer_.dtype, {std::ssize(numbers)}});
  }

  TensorIndex Count(const ComputedConstant& computed) const {
    TensorIndex count = Number(computed.formulas.front());
    for (const SizeFormula& formula : computed.formulas | std::views::drop(1)) {
      count = Apply(SizeOp::kMul, count, Number(formula));
    }
    const auto first = static_cast<int64_t>(ReadScalars(computed.first.value()).front());
    const TensorIndex end = writer_.emit(
        SizeOp::kReshape, {Apply(SizeOp::kAdd, count, Integers({first})), Integers({})},
        {writer_.dtype});
    return writer_.emit(SizeOp::kRange, {Integers({first}, Shape()), end, Integers({1}, Shape())},
                        {writer_.dtype, {computed.type.element_count()}});
  }

  const SizeWriter& writer_;
};

}  // namespace

std::optional<SizeFormula> FitFormula(const Ints& values, const KnownSizes& known) {
  if (AreAllEqual(values)) return SizeFormula{.offset = values.front()};
  for (bool exact : {true, false}) {
    for (const auto& [sizes, axis] : known) {
      if (auto formula = FitLine(values, sizes, {{axis}}, exact)) return formula;
    }
    for (const auto& [a, b] : std::views::cartesian_product(known, known)) {
      for (bool is_sum : {false, true}) {
        const auto combined = [&](int64_t x, int64_t y) { return is_sum ? x + y : x * y; };
        const Ints both(std::from_range, std::views::zip_transform(combined, a.first, b.first));
        if (auto formula = FitLine(values, both, {{a.second, b.second}, is_sum}, exact)) {
          return formula;
        }
      }
    }
  }
  return std::nullopt;
}

OpenSizes FindOpenSizes(std::span<const Listing> listings) {
  const Listing& first = listings.front();
  for (const Listing& listing : listings) {
    if (listing.tensors.size() != first.tensors.size() || listing.operations != first.operations ||
        listing.outputs != first.outputs) {
      throw ExportError("it would need other operators at other sizes");
    }
  }
  OpenSizes open;
  for (TensorIndex index = 0; index < std::ssize(first.tensors); ++index) {
    open.sizes.push_back(SizesOf(listings, index));
  }
  KnownSizes known;
  const auto learn = [&](TensorIndex index) {
    if (index == kNoTensor) return;
    for (const auto& [axis, sizes] : std::views::enumerate(open.sizes[index])) {
      if (!sizes.empty()) known.try_emplace(sizes, index, axis);
    }
  };
  std::ranges::for_each(first.inputs, learn);
  std::set<TensorIndex> seen = {kNoTensor};
  // An output may be a constant that nothing else reads.
  std::vector readers = first.operations;
  readers.push_back({first.outputs, {}});
  for (const auto& [position, operation] : std::views::enumerate(readers)) {
    for (TensorIndex index : operation.inputs) {
      if (!seen.insert(index).second || first.tensors[index].constant == nullptr) continue;
      std::optional<ComputedConstant> computed = IfItVaries(listings, index, known);
      if (!computed) continue;
      computed->tensor = index;
      computed->first_use = position;
      open.constants.push_back(*std::move(computed));
    }
    std::ranges::for_each(operation.outputs, learn);
  }
  return open;
}

void WriteComputation(const ComputedConstant& computed, const SizeWriter& writer) {
  Computation(writer).Write(computed);
}

}  // namespace lockstep
