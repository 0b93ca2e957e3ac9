// The operators of TFLite and Circle, with the dtypes and ranks that each version of them takes.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "reference/converters/common/legalize.h"
#include "reference/converters/common/node_view.h"
#include "tflite_generated.h"

namespace lockstep::tflite {

namespace wire = tflite_wire;
using Code = wire::BuiltinOperator;

// How TFLite and Circle differ.
struct Variant {
  std::string_view name;
  const char* identifier;
  uint32_t version;
  wire::TensorType uint4;
  wire::Details blockwise_tag;
  // Operators of the shared schema that only the other format defines.
  std::vector<Code> undefined;
  // What the format defines, but is avoided under Workaround::kTfliteOnlyOperators.
  std::vector<Code> unimplemented;
  bool implements_grouped_convolution;

  bool Has(Code code, Workarounds workarounds) const;
  wire::TensorType TypeFor(DType dtype) const;
};

extern const Variant kTflite;
extern const Variant kCircle;

// Why no version of the operator takes data of this dtype and quantisation.
UnsupportedReason CheckDType(Code code, const TensorType& data);
// Why the operator cannot be used for the node, whatever its lowering does.
UnsupportedReason CheckKernel(const Variant& variant, Code code, const NodeView& v);

// The first version of the operator that took such inputs. A runtime refuses versions that are
// newer than itself, so the file names the oldest possible. The operator's options may need a later
// one.
int32_t VersionFor(Code code, std::span<const TensorType* const> inputs);

// Quantised arithmetic on i16 has no zero points.
bool IsSymmetricIfWide(const TensorType& type);

}  // namespace lockstep::tflite
