find_package(Eigen3 REQUIRED)

lockstep_add_library(reference_kernels HOT
  SOURCES
    activations.cc binary.cc cast.cc division.cc dynamic_range.cc fixed_point.cc indexing.cc
    kernel.cc large_winograd.cc linear.cc matrix_product.cc movement.cc quantization.cc
    reduction.cc resize.cc scaling_norms.cc selection.cc softmax.cc standardization.cc unary.cc
    winograd.cc
  USES intervals)
target_link_libraries(lockstep_reference_kernels PRIVATE Eigen3::Eigen)
