#include "generators/graphs/profile.h"

#include <algorithm>

namespace lockstep {
namespace {

template <class T, size_t kSize>
double WeightOf(T value, const odds::Table<T, kSize>& table) {
  const auto* row = std::ranges::find(table, value, &Weighted<T>::value);
  return row == table.end() ? 1 : row->weight;
}

DType Drawn(Random& random, DTypeSet dtypes, const auto& weights) {
  std::vector<Weighted<DType>> choices;
  for (DType dtype : dtypes.Members()) {
    choices.push_back(
        {dtype, WeightOf(dtype, weights) * (kLowBit.contains(dtype) ? odds::kLowBitDType : 1)});
  }
  return random.PickWeighted(choices);
}

DTypeSet CaseDTypes(Random& random, Numbers numbers, DTypeSet supported) {
  DTypeSet dtypes;
  if (numbers != Numbers::kPlain)
    dtypes.Insert(RandomActivationDType(random, supported & kActivations));
  if (numbers == Numbers::kQuantized) return dtypes;
  if (numbers == Numbers::kMixed) {
    dtypes.Insert(random.Pick((supported & kQuantizable).Members()));
    return dtypes | (supported & DTypeSet{DType::kF32});
  }
  for (int64_t left = random.PickWeighted(odds::kDTypesInCase); left > 0; --left) {
    dtypes.Insert(Drawn(random, supported, odds::kDTypes));
  }
  return dtypes;
}

std::vector<Op> UsableOps(const Profile& profile, const Support& support) {
  std::vector<Op> ops;
  for (const OpSpec& spec : OpTable()) {
    const bool leaves_quantized = spec.op == Op::kDequantize || spec.op == Op::kReinterpret;
    DTypeSet admitted = spec.AnyDTypes();
    if (profile.numbers == Numbers::kPlain) admitted = spec.dtypes;
    if (profile.numbers == Numbers::kQuantized)
      admitted = leaves_quantized ? DTypeSet() : spec.quantized_dtypes;
    if (!(support[spec.op] & profile.dtypes & admitted).empty()) ops.push_back(spec.op);
  }
  return ops;
}

bool IsInexactOnIntegers(Op op) {
  return SpecOf(op).ulps > 0 || HasTrait(op, Trait::kInexactOnIntegers);
}

double FactorFor(Op op, const Profile& profile) {
  if (profile.size.is_network() && op == Op::kConv) return odds::kConvInNetwork;
  if (IsComposite(op)) return odds::kComposite;
  const Quantized use = SpecOf(op).quantized;
  if (profile.numbers != Numbers::kPlain && (use == Quantized::kRescaled || op == Op::kQuantize)) {
    return odds::kRescalingOpInQuantizedCase;
  }
  return profile.mode == InputMode::kExact && IsInexactOnIntegers(op) ? odds::kInexactOpInExactCase
                                                                      : 1;
}

}  // namespace

DType RandomActivationDType(Random& random, DTypeSet dtypes) {
  return Drawn(random, dtypes, odds::kActivationDTypes);
}

DType RandomWeightDType(Random& random, DTypeSet dtypes) {
  return Drawn(random, dtypes, odds::kWeightDTypes);
}

Profile RandomProfile(Random& random, const Support& support) {
  Profile profile = {random.PickWeighted(odds::kInputModes), random.PickWeighted(odds::kNumbers),
                     random.PickWeighted(odds::kSizeClasses),
                     random.PickWeighted(odds::kShareOfConstants),
                     random.PickWeighted(odds::kShareOfPatterns)};
  if ((support.dtypes() & kActivations).empty()) profile.numbers = Numbers::kPlain;
  profile.dtypes = CaseDTypes(random, profile.numbers, support.dtypes());
  std::vector<Op> usable = UsableOps(profile, support);
  if (usable.empty()) {
    profile.numbers = Numbers::kMixed;
    usable = UsableOps(profile, support);
  }
  random.Shuffle(usable);
  constexpr size_t kFewestOps = 4;
  const double share = random.PickWeighted(odds::kShareOfOps);
  // These operators convert between the case's dtypes, so they are always included.
  OpSet certain =
      profile.numbers == Numbers::kPlain ? OpSet{Op::kCast} : OpSet{Op::kQuantize, Op::kDequantize};
  if (profile.size.is_network()) certain.Insert(Op::kConv);
  for (Op op : usable) {
    if (profile.ops.size() >= kFewestOps && !certain.contains(op) && !random.Chance(share))
      continue;
    profile.ops.push_back({op, WeightOf(op, odds::kOps) * FactorFor(op, profile)});
  }
  return profile;
}

}  // namespace lockstep
