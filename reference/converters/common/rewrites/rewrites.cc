#include "reference/converters/common/rewrites/rewrites.h"

namespace lockstep {

std::span<const Rewrite> CommonRewrites() {
  static const std::vector<Rewrite> kAll = [] {
    using namespace rewrites;
    std::vector<Rewrite> all;
    for (auto more : {OfElementwise, OfMovement, OfProducts, OfReductions, OfNorms, OfDTypes}) {
      all.append_range(more());
    }
    return all;
  }();
  return kAll;
}

}  // namespace lockstep
