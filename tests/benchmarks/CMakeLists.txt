# Only the target `benchmarks` builds these. The linters see them all the same.
set_property(DIRECTORY PROPERTY EXCLUDE_FROM_ALL ON)
add_custom_target(benchmarks)
add_dependencies(benchmarks detection_benchmark gemm_benchmark loading_benchmark reduction_benchmark
  second_fault_benchmark threads_benchmark)

find_package(hwy 1.4 REQUIRED)
find_package(Eigen3 REQUIRED)
find_library(MKL_LIBRARY mkl_rt)

add_executable(gemm_benchmark eigen_gemm.cc gemm_benchmark.cc)
set_source_files_properties(eigen_gemm.cc PROPERTIES COMPILE_OPTIONS "-O3;-march=native")
target_include_directories(gemm_benchmark PRIVATE ${exported})
target_link_libraries(gemm_benchmark PRIVATE lockstep_runtime_under_test hwy::hwy Eigen3::Eigen)
target_compile_definitions(gemm_benchmark PRIVATE
  ${LOCKSTEP_SIMD_TARGETS} LOCKSTEP_MKL_LIBRARY="${MKL_LIBRARY}")

foreach(name IN ITEMS detection reduction)
  add_executable(${name}_benchmark ${name}_benchmark.cc)
  target_link_libraries(${name}_benchmark PRIVATE planted)
endforeach()

foreach(name IN ITEMS loading second_fault threads)
  add_executable(${name}_benchmark ${name}_benchmark.cc)
  target_link_libraries(${name}_benchmark PRIVATE lockstep_harness)
endforeach()
