find_package(hwy 1.4 REQUIRED)

lockstep_add_library(runtime_kernels HOT
  SOURCES
    aligned_bytes.cc available_sets.cc conversion.cc cumsum.cc elementwise.cc indexing.cc
    instruction_set.cc kernel.cc loop_nest.cc minifloats.cc movement.cc norms.cc pool.cc
    products/block_product.cc products/epilogue.cc products/filter_bank.cc products/finish.cc
    products/geometry.cc products/method.cc products/planar_conv.cc products/product.cc
    products/strips.cc products/tiled_product.cc products/winograd.cc quantized/arithmetic.cc
    quantized/fixed_point.cc quantized/products.cc quantized/steps.cc quantized/sums.cc
    quantized/tables.cc ranking.cc reduction.cc resize.cc row_groups.cc selection.cc
    simd/arithmetic.cc simd/block_products.cc simd/conversions.cc simd/folds.cc simd/functions.cc
    simd/normalizations.cc simd/products.cc simd/quantization.cc simd/quantized_products.cc
    thread_pool.cc transpose.cc widened.cc
  USES specs)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  # There it needs only Highway's headers, so those of the machine that builds it will do.
  target_include_directories(lockstep_runtime_kernels SYSTEM PRIVATE
    $<TARGET_PROPERTY:hwy::hwy,INTERFACE_INCLUDE_DIRECTORIES>)
  target_compile_definitions(lockstep_runtime_kernels PRIVATE HWY_HEADER_ONLY)
else()
  target_link_libraries(lockstep_runtime_kernels PRIVATE hwy::hwy)
endif()

# Highway includes each of these files again for every instruction set.
get_target_property(routines lockstep_runtime_kernels SOURCES)
list(FILTER routines INCLUDE REGEX "^simd/")
set_source_files_properties(${routines} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Every instruction set costs a compilation of kernels/simd. These add nothing that the routines use,
# or have vectors of no fixed size.
set(skipped "HWY_SSSE3|HWY_AVX3_ZEN4|HWY_AVX3_SPR|HWY_AVX10_2|HWY_NEON|HWY_NEON_BF16|HWY_SVE|HWY_SVE2|HWY_RVV")
set(LOCKSTEP_SIMD_TARGETS "HWY_DISABLED_TARGETS=(${skipped}|HWY_AVX3_DL)" CACHE INTERNAL "")
target_compile_definitions(lockstep_runtime_kernels PRIVATE ${LOCKSTEP_SIMD_TARGETS})
function(skip_targets targets)
  set_source_files_properties(${ARGN} PROPERTIES
    COMPILE_OPTIONS "-UHWY_DISABLED_TARGETS;-DHWY_DISABLED_TARGETS=(${skipped}|${targets})")
endfunction()
# These have no routines for SVE, and only the last uses x86's 8-bit dot products.
skip_targets("HWY_ALL_SVE|HWY_AVX3_DL"
  simd/block_products.cc simd/conversions.cc simd/products.cc simd/quantization.cc)
skip_targets(HWY_ALL_SVE simd/quantized_products.cc)
