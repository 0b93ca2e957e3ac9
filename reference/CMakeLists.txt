find_package(Eigen3 REQUIRED)

lockstep_add_layer(
  SOURCES
    allowed_outputs.cc
    bounds.cc
    domain.cc
    evaluate.cc
    folded_sum.cc
    fusion.cc
    kernels/activations.cc
    kernels/binary.cc
    kernels/cast.cc
    kernels/division.cc
    kernels/dynamic_range.cc
    kernels/fixed_point.cc
    kernels/indexing.cc
    kernels/kernel.cc
    kernels/large_winograd.cc
    kernels/linear.cc
    kernels/matrix_product.cc
    kernels/movement.cc
    kernels/offsets.cc
    kernels/quantization.cc
    kernels/reduction.cc
    kernels/resize.cc
    kernels/scaling_norms.cc
    kernels/selection.cc
    kernels/softmax.cc
    kernels/standardization.cc
    kernels/unary.cc
    kernels/winograd.cc
    requantization.cc
    sharpness.cc
  USES specs)
target_link_libraries(lockstep_reference PRIVATE Eigen3::Eigen)

add_subdirectory(converters)
