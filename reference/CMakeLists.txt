find_package(Eigen3 REQUIRED)

lockstep_add_layer(
  SOURCES
    bounds.cc
    evaluate.cc
    kernels/binary.cc
    kernels/cast.cc
    kernels/linear.cc
    kernels/matrix_product.cc
    kernels/movement.cc
    kernels/normalization.cc
    kernels/offsets.cc
    kernels/reduction.cc
    kernels/selection.cc
    kernels/unary.cc
    sharpness.cc
  USES specs)
target_link_libraries(lockstep_reference PRIVATE Eigen3::Eigen)
