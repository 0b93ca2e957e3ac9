#include "specs/dtype.h"

#include <algorithm>

namespace lockstep {

DType ParseDType(std::string_view name) {
  const auto* row = std::ranges::find(kDTypeTable, name, &DTypeInfo::name);
  if (row == kDTypeTable.end()) Fail("unknown dtype {:?}; the dtypes are {}", name, kAllDTypes);
  return static_cast<DType>(row - kDTypeTable.begin());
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
