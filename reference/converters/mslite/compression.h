// The encodings of a constant's data.
#pragma once

#include <cstdint>
#include <vector>

#include "mslite_generated.h"
#include "specs/ir/spelling.h"
#include "specs/types/tensor.h"

namespace lockstep::mslite {

struct Encoded {
  std::vector<uint8_t> data;
  msl::Compression compression = msl::Compression::None;
  // For each quantisation parameter.
  int bits = 8;
};

// Quantised i8 values that fit in four bits are packed. Respellings choose other encodings.
Encoded Encode(const Tensor& constant, Spelling spelling);

}  // namespace lockstep::mslite
