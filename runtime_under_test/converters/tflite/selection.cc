// Operators that pick elements by their values. What they pick is settled for the given inputs.
#include "runtime_under_test/kernels/selection.h"

#include "runtime_under_test/converters/tflite/rules.h"

namespace lockstep::runtime::tflite {
namespace {

Values Where(const Call& call) {
  const Tensor x = call.to.Known(call.OfRank(call.Plain(0), 1, kMaxRank));
  return {call.to.Constant(runtime::Select(Op::kNonZero, {&x, 1}, {}).front())};
}

Values Unique(const Call& call) {
  Importer& to = call.to;
  const ValueId x = call.OfRank(call.Stored(0), 1);
  const auto [firsts, counts, inverse] = DistinctSlices(to.Known(x), /*sorted=*/false);
  return {to.Add(Op::kGather, {x, IntsConstant(to, firsts, {std::ssize(firsts)}, DType::kI32)},
                 {{Attr::kAxis, 0}}),
          IntsConstant(to, inverse, {std::ssize(inverse)}, *call.results[1].dtype)};
}

// The places, which zeros fill up; for version 5 their scores; and how many there are.
Values NonMaxSuppression(const Call& call) {
  Importer& to = call.to;
  const ValueId scores = call.OfRank(call.In(1), 1);
  const int64_t count = to.ShapeOf(scores).front();
  const int64_t most = call.Int(2);
  ValidateShape({most});
  if (call.Has(5) && to.KnownReal(call.In(5)) != 0) Fail("unsupported: soft suppression");
  const Ints rows = Suppress(to.Known(Reshape(to, scores, {1, 1, count})),
                             to.Known(Reshape(to, call.In(0), {1, count, 4})),
                             {most, to.KnownReal(call.In(3)), to.KnownReal(call.In(4))});
  Ints kept;
  for (size_t i = 2; i < rows.size(); i += 3) kept.push_back(rows[i]);
  const auto filled_up = [&](ValueId x) {
    return to.Add(Op::kPad, {x, ScalarLike(to, x, 0)},
                  {{Attr::kPads, Ints{0, most - std::ssize(kept)}}});
  };
  const ValueId places = IntsConstant(to, kept, {std::ssize(kept)}, DType::kI32);
  Values results = {filled_up(places)};
  if (call.Has(5))
    results.push_back(filled_up(to.Add(Op::kGather, {scores, places}, {{Attr::kAxis, 0}})));
  results.push_back(IntsConstant(to, {std::ssize(kept)}, {}, DType::kI32));
  return results;
}

}  // namespace

std::span<const Rule> SelectionRules() {
  using enum Code;
  constexpr DTypeSet kF32 = {DType::kF32};
  static constexpr auto kRules = std::to_array<Rule>({
      {WHERE, kOne, kArithmetic | kBools, Where, Outputs::kIndex},
      {UNIQUE, kOne, kArithmetic, Unique, Outputs::kValuesAndIndices},
      {NON_MAX_SUPPRESSION_V4,
       {.fewest = 5, .alike = 2},
       kF32,
       NonMaxSuppression,
       Outputs::kManyOfAnyDType},
      {NON_MAX_SUPPRESSION_V5,
       {.fewest = 6, .alike = 2},
       kF32,
       NonMaxSuppression,
       Outputs::kManyOfAnyDType},
  });
  return kRules;
}

}  // namespace lockstep::runtime::tflite
