// Matrix products.
#include <algorithm>
#include <map>
#include <ranges>

#include "runtime_under_test/converters/common/arithmetic.h"
#include "runtime_under_test/converters/pytorch/operators.h"

namespace lockstep::runtime::pytorch {
namespace {

// The graph multiplies only wide integers, and wrapping commutes with narrowing.
ValueId Product(Importer& to, ValueId a, ValueId b) {
  const DType dtype = to.DTypeOf(a);
  if (!kIntegers.contains(dtype) || BitsOf(dtype) >= 32) return MatMul(to, a, b);
  return Converted(to, MatMul(to, Cast(to, a, DType::kI32), Cast(to, b, DType::kI32)), dtype);
}

// beta * addend + alpha * a @ b, rounded once. With a beta of 0, the addend is not read.
ValueId AddProduct(Importer& to, const Datum& addend, ValueId a, ValueId b, const Datum& beta,
                   const Datum& alpha) {
  const DType dtype = to.DTypeOf(a);
  const auto is = [](const Datum& factor, int number) {
    return (factor.If<int64_t>() && std::get<int64_t>(factor) == number) ||
           (factor.If<double>() && std::get<double>(factor) == number);
  };
  const ValueId bias = Expect<ValueId>(addend, "a tensor");
  if (is(beta, 1) && is(alpha, 1) && to.RankOf(a) >= 2 && to.RankOf(b) >= 2 &&
      to.ShapeOf(bias) == Shape{to.ShapeOf(b).back()} &&
      SpecOf(Op::kMatMul).dtypes.contains(dtype)) {
    return to.Add(Op::kMatMul, {a, b, bias});
  }
  const auto scaled = [&](const Term& x, const Datum& factor) {
    return is(factor, 1) ? x : x * WorkingTerm(to, factor, Working(dtype));
  };
  const Term product =
      scaled({to, Product(to, WorkingTerm(to, a, dtype).id, WorkingTerm(to, b, dtype).id)}, alpha);
  return (is(beta, 0) ? product : product + scaled(WorkingTerm(to, bias, dtype), beta)).As(dtype);
}

// An operand of einsum, with a letter for each axis.
struct Lettered {
  ValueId id;
  std::string letters;
};

// An ellipsis becomes digits, which count axes from the last so that they line up.
std::string ExpandEllipsis(std::string letters, int64_t axes) {
  const size_t place = letters.find("...");
  if (place == std::string::npos) return letters;
  if (axes < 0 || axes > kMaxRank) Fail("the subscripts {:?} do not suit the rank", letters);
  return letters.replace(place, 3, std::string_view("76543210").substr(kMaxRank - axes));
}

std::string LettersWhere(const std::string& letters, auto keep) {
  return {std::from_range, letters | std::views::filter(keep)};
}

// With the axes of `letters` in that order, and summed over the others.
ValueId Arranged(Importer& to, const Lettered& x, const std::string& letters) {
  Ints order;
  Ints summed;
  for (char letter : letters) order.push_back(static_cast<int64_t>(x.letters.find(letter)));
  for (const auto& [axis, letter] : std::views::enumerate(x.letters)) {
    if (letters.contains(letter)) continue;
    summed.push_back(std::ssize(order));
    order.push_back(axis);
  }
  const Term moved = {to, Transpose(to, x.id, order)};
  return summed.empty() ? moved.id : moved.Reduced(Op::kReduceSum, summed, false).id;
}

Lettered Contracted(Importer& to, const Lettered& a, const Lettered& b, const std::string& needed) {
  const auto of = [&](const Lettered& x, const Lettered& other, bool shared, bool kept) {
    return LettersWhere(x.letters, [&](char letter) {
      return other.letters.contains(letter) == shared && needed.contains(letter) == kept;
    });
  };
  const std::string batch = of(a, b, true, true);
  const std::string depth = of(a, b, true, false);
  const std::string rows = of(a, b, false, true);
  const std::string columns = of(b, a, false, true);
  std::map<char, int64_t> sizes;
  for (const Lettered* x : {&a, &b}) {
    const Shape shape = to.ShapeOf(x->id);
    for (const auto& [letter, size] : std::views::zip(x->letters, shape)) {
      if (size != 1 || !sizes.contains(letter)) sizes[letter] = size;
    }
  }
  const auto shape_of = [&](const std::string& letters) {
    return Shape(std::from_range,
                 letters | std::views::transform([&](char l) { return sizes[l]; }));
  };
  const auto matrices = [&](const Lettered& x, const std::string& first,
                            const std::string& second) {
    const std::string all = batch + first + second;
    const ValueId full = BroadcastTo(to, Arranged(to, x, all), shape_of(all));
    return Reshape(to, full,
                   {ElementCount(shape_of(batch)), ElementCount(shape_of(first)),
                    ElementCount(shape_of(second))});
  };
  const ValueId product = Product(to, matrices(a, rows, depth), matrices(b, depth, columns));
  const std::string letters = batch + rows + columns;
  return {Reshape(to, product, shape_of(letters)), letters};
}

ValueId Einsum(const Call& c) {
  const std::string equation = LettersWhere(c.Text(0), [](char letter) { return letter != ' '; });
  const size_t arrow = equation.find("->");
  const std::string left = equation.substr(0, arrow);
  const std::vector<ValueId> values = c.Values(1);
  if (std::ranges::count(left, ',') + 1 != std::ssize(values)) {
    Fail("the equation {:?} does not have {} operands", equation, values.size());
  }
  std::vector<Lettered> operands;
  std::map<char, int> uses;
  for (const auto& [id, word] : std::views::zip(values, std::views::split(left, ','))) {
    const std::string written(std::from_range, word);
    const std::string letters = ExpandEllipsis(written, c.to.RankOf(id) + 3 - std::ssize(written));
    if (std::set(std::from_range, letters).size() != letters.size() ||
        std::ssize(letters) != c.to.RankOf(id)) {
      Fail("unsupported: the subscripts {:?} for {}", written, c.to.TypeOf(id));
    }
    operands.push_back({id, letters});
    for (char letter : letters) ++uses[letter];
  }
  const std::string all(std::from_range, uses | std::views::keys);
  const std::string written =
      arrow == std::string::npos
          ? "..." +
                LettersWhere(all, [&](char letter) { return letter > '9' && uses[letter] == 1; })
          : equation.substr(arrow + 2);
  const std::string result = ExpandEllipsis(
      written, std::ranges::count_if(all, [](char letter) { return letter <= '9'; }));

  Lettered product = operands.front();
  for (size_t i = 1; i < operands.size(); ++i) {
    std::string needed = result;
    for (const Lettered& later : std::span(operands).subspan(i + 1)) needed += later.letters;
    product = Contracted(c.to, product, operands[i], needed);
  }
  return Arranged(c.to, product, result);
}

ValueId TensorDot(const Call& c) {
  const auto lettered = [&](int k, char first) {
    return Lettered{
        c.Value(k),
        {std::from_range, std::views::iota(first) | std::views::take(c.to.RankOf(c.Value(k)))}};
  };
  const Lettered a = lettered(0, 'a');
  Lettered b = lettered(1, 'A');
  for (const auto& [i, j] : std::views::zip(c.IntList(2), c.IntList(3))) {
    b.letters[PositiveAxis(j, std::ssize(b.letters))] = a.letters[PositiveAxis(i, c.rank())];
  }
  const std::string free = LettersWhere(a.letters + b.letters, [&](char letter) {
    return a.letters.contains(letter) != b.letters.contains(letter);
  });
  return Contracted(c.to, a, b, free).id;
}

ValueId Bilinear(const Call& c) {
  const auto rows = [&](int k, const char* letters) {
    const int64_t axis = PositiveAxis(-1, c.to.RankOf(c.Value(k)));
    return Lettered{Reshape(c.to, c.Value(k), {-1, c.to.ShapeOf(c.Value(k))[axis]}), letters};
  };
  if (c.to.RankOf(c.Value(2)) != 3) Fail("the weights are {}", c.to.TypeOf(c.Value(2)));
  const Lettered half = Contracted(c.to, rows(0, "ni"), {c.Value(2), "oij"}, "noj");
  Shape shape = c.shape();
  shape.back() = -1;
  const ValueId y = Reshape(c.to, Contracted(c.to, half, rows(1, "nj"), "no").id, shape);
  return c.Has(3) ? c.to.Add(Op::kAdd, {y, c.Value(3)}) : y;
}

}  // namespace

ValueId Linear(Importer& to, ValueId x, ValueId weights, const Datum& bias) {
  const ValueId columns = MoveAxis(to, weights, 0, -1);
  return bias.IsNone() ? Product(to, x, columns) : AddProduct(to, bias, x, columns, 1, 1);
}

Operators ProductOperators() {
  using C = const Call&;
  // clang-format off
  return {
    {"matmul linalg_matmul mm bmm mv dot", [](C c) { return Product(c.to, c.x(), c.Value(1)); }},
    {"addmm baddbmm addmv", [](C c) { return AddProduct(c.to, c[0], c.Value(1), c.Value(2), c["beta"], c["alpha"]); }},
    {"linear", [](C c) { return Linear(c.to, c.x(), c.Value(1), c[2]); }},
    {"outer ger", [](C c) {
       const DType dtype = CommonDType(c.to, std::array{c[0], c[1]});
       return c.to.Add(Op::kMul, {Unsqueeze(c.to, Converted(c.to, c[0], dtype), {1}), Converted(c.to, c[1], dtype)});
     }},
    {"tensordot", TensorDot},
    {"bilinear", Bilinear},
    {"einsum", Einsum, Sharing::kUnknown},
  };
  // clang-format on
}

}  // namespace lockstep::runtime::pytorch
