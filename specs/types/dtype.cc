#include "specs/types/dtype.h"

namespace lockstep {

DType ParseDType(std::string_view name) {
  for (DType dtype : kAllDTypes.Members()) {
    if (ToString(dtype) == name) return dtype;
  }
  Fail("unknown dtype {:?}; the dtypes are {}", name, kAllDTypes);
}

std::string ToString(const DTypeSet& dtypes) {
  std::string text;
  for (DType dtype : dtypes.Members()) {
    if (!text.empty()) text += ", ";
    text += ToString(dtype);
  }
  return text;
}

}  // namespace lockstep
