find_package(hwy 1.4 REQUIRED)

add_executable(gemm_benchmark gemm_benchmark.cc)
target_include_directories(gemm_benchmark PRIVATE ${exported})
target_link_libraries(gemm_benchmark PRIVATE lockstep_runtime_under_test hwy::hwy)
target_compile_definitions(gemm_benchmark PRIVATE ${LOCKSTEP_SIMD_TARGETS})

add_executable(reduction_benchmark reduction_benchmark.cc)
target_link_libraries(reduction_benchmark PRIVATE planted)
