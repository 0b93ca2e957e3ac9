#include "generators/profile.h"

#include <algorithm>

namespace lockstep {
namespace {

template <class T, size_t kSize>
double WeightOf(T value, const odds::Table<T, kSize>& table) {
  const auto* row = std::ranges::find(table, value, &Weighted<T>::value);
  return row == table.end() ? 1 : row->weight;
}

bool LeavesTheIntegers(Op op) {
  constexpr OpSet kDividing = {Op::kReciprocal, Op::kSqrt, Op::kDiv, Op::kLayerNorm};
  return SpecOf(op).ulps > 0 || kDividing.contains(op);
}

}  // namespace

DType RandomDType(Random& random, DTypeSet dtypes) {
  std::vector<Weighted<DType>> choices;
  for (DType dtype : dtypes.Members()) choices.push_back({dtype, WeightOf(dtype, odds::kDTypes)});
  return random.PickWeighted(choices);
}

Profile RandomProfile(Random& random, const Support& support) {
  Profile profile = {random.PickWeighted(odds::kMoods), random.PickWeighted(odds::kSizeClasses),
                     random.PickWeighted(odds::kShareOfConstants)};
  for (int64_t left = random.PickWeighted(odds::kDTypesInCase); left > 0; --left) {
    profile.dtypes.Insert(RandomDType(random, support.dtypes()));
  }

  std::vector<Op> usable = OpSet::All().Members();
  std::erase_if(usable, [&](Op op) { return (support[op] & profile.dtypes).empty(); });
  random.Shuffle(usable);
  constexpr size_t kFewestOps = 4;
  const double share = random.PickWeighted(odds::kShareOfOps);
  for (Op op : usable) {
    // Casts are what joins a case's dtypes, so they are always in.
    if (profile.ops.size() >= kFewestOps && op != Op::kCast && !random.Chance(share)) continue;
    const bool unsuited = profile.mood == Mood::kExact && LeavesTheIntegers(op);
    profile.ops.push_back(
        {op, WeightOf(op, odds::kOps) * (unsuited ? odds::kInexactOpInExactCase : 1)});
  }
  return profile;
}

}  // namespace lockstep
