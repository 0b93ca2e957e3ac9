// What the formats' own runtimes have kernels for.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "reference/converters/common/legalize.h"
#include "tflite_generated.h"

namespace lockstep::tflite {

namespace wire = tflite_wire;
using Code = wire::BuiltinOperator;

struct Variant {
  std::string_view name;
  const char* identifier;
  uint32_t version;
  wire::TensorType uint4;
  // Operators of the shared schema that its tools do not implement.
  std::vector<Code> missing;
  bool has_grouped_convolution;

  bool Has(Code code) const;
  wire::TensorType TypeFor(DType dtype) const;
};

extern const Variant kTflite;
extern const Variant kCircle;

// Why the kernel does not take this as its data.
UnsupportedReason CheckData(Code code, const TensorType& data);

// A runtime picks its kernel by this number, and refuses one that it does not know yet. So it is
// the first that took such inputs. Options may call for a later one.
int32_t VersionFor(Code code, std::span<const TensorType* const> inputs);

// Quantised arithmetic on i16 has no zero points.
bool IsSymmetricIfWide(const TensorType& type);

}  // namespace lockstep::tflite
