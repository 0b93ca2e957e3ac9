// What the files of this folder define, in the namespace of each of Highway's targets.
#pragma once

#include <hwy/highway.h>
#include <hwy/targets.h>

#include "runtime_under_test/kernels/simd/routines.h"

namespace lockstep::runtime {

#define LOCKSTEP_DECLARE_ROUTINES(TARGET, NAMESPACE) \
  namespace simd::NAMESPACE {                        \
  Rows<MapRoutine> ArithmeticRows();                 \
  Rows<MapRoutine> FunctionRows();                   \
  Rows<MapRoutine> QuantizationRows();               \
  Rows<MapRoutine> ConversionRows();                 \
  Rows<FoldRoutine> FoldRows();                      \
  Rows<SoftmaxRoutine> SoftmaxRows();                \
  Rows<LayerNormRoutine> LayerNormRows();            \
  Rows<ProductRoutine> ProductRows();                \
  Rows<ProductRoutine> QuantizedProductRows();       \
  Rows<ProductRoutine> DotProductRows();             \
  WinogradRoutines WinogradTransforms();             \
  BlockRoutines BlockProducts();                     \
  size_t VectorBytes();                              \
  size_t PanelVectors();                             \
  }
HWY_VISIT_TARGETS(LOCKSTEP_DECLARE_ROUTINES)

// No other routine has a use for this target's instructions.
namespace simd::N_AVX3_DL {  // NOLINT(readability-identifier-naming): the name is Highway's.
Rows<ProductRoutine> QuantizedProductRows();
Rows<ProductRoutine> DotProductRows();
}  // namespace simd::N_AVX3_DL

}  // namespace lockstep::runtime
