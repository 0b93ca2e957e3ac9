find_package(hwy 1.4 REQUIRED)

lockstep_add_library(runtime_kernels HOT
  SOURCES
    aligned_bytes.cc
    conversion.cc cumsum.cc elementwise.cc indexing.cc instruction_set.cc kernel.cc loop_nest.cc
    minifloats.cc movement.cc norms.cc pool.cc products/block_product.cc products/epilogue.cc
    products/filter_bank.cc products/finish.cc products/geometry.cc products/method.cc
    products/planar_conv.cc products/product.cc products/strips.cc products/tiled_product.cc
    products/winograd.cc quantized/arithmetic.cc quantized/fixed_point.cc quantized/products.cc
    quantized/steps.cc quantized/sums.cc quantized/tables.cc ranking.cc reduction.cc resize.cc
    row_groups.cc selection.cc simd/arithmetic.cc simd/block_products.cc simd/conversions.cc
    simd/folds.cc simd/functions.cc simd/normalizations.cc simd/products.cc simd/quantization.cc
    simd/quantized_products.cc thread_pool.cc transpose.cc widened.cc
  USES specs)
target_link_libraries(lockstep_runtime_kernels PRIVATE hwy::hwy)

# Highway includes each of these files again for every instruction set.
get_target_property(routines lockstep_runtime_kernels SOURCES)
list(FILTER routines INCLUDE REGEX "^simd/")
set_source_files_properties(${routines} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Every instruction set costs a compilation of kernels/simd. These x86 ones add nothing that the
# routines use, and vectors of no fixed size cannot form the arrays of a register tile.
set(skipped "HWY_SSSE3|HWY_AVX3_ZEN4|HWY_AVX3_SPR|HWY_AVX10_2|HWY_ALL_SVE|HWY_RVV")
set(LOCKSTEP_SIMD_TARGETS "HWY_DISABLED_TARGETS=(${skipped}|HWY_AVX3_DL)" CACHE INTERNAL "")
target_compile_definitions(lockstep_runtime_kernels PRIVATE ${LOCKSTEP_SIMD_TARGETS})
# Only these routines use the 8-bit dot products.
set_source_files_properties(simd/quantized_products.cc PROPERTIES
  COMPILE_OPTIONS "-UHWY_DISABLED_TARGETS;-DHWY_DISABLED_TARGETS=(${skipped})")
