#pragma once

#include <cstdint>
#include <vector>

#include "generators/random/odds.h"
#include "specs/ir/support.h"

namespace lockstep {

// What one case is made of. Drawing each case from its own small subset makes the operators in it
// meet one another far more often than one even mixture would.
struct Profile {
  InputMode mode;
  Numbers numbers;
  SizeClass size;
  double share_of_constants;
  double share_of_patterns;
  // Each of the operators is supported for at least one of the dtypes.
  std::vector<Weighted<Op>> ops;
  DTypeSet dtypes;

  int64_t MostElements() const {
    return size.has_long_axis() ? odds::kMostLayerElements : int64_t{4} << size.most_bits;
  }
  // The most multiply-adds or window taps in one node.
  int64_t MostWork() const { return MostElements() * 24; }
};

// The support must not be empty.
Profile RandomProfile(Random& random, const Support& support);

// The sets must not be empty.
DType RandomActivationDType(Random& random, DTypeSet dtypes);
DType RandomWeightDType(Random& random, DTypeSet dtypes);

}  // namespace lockstep
