find_package(hwy 1.4 REQUIRED)

add_executable(gemm_benchmark gemm_benchmark.cc)
target_include_directories(gemm_benchmark PRIVATE ${exported})
target_link_libraries(gemm_benchmark PRIVATE lockstep_runtime_under_test hwy::hwy)
target_compile_definitions(gemm_benchmark PRIVATE ${LOCKSTEP_SIMD_TARGETS})

foreach(name IN ITEMS detection reduction)
  add_executable(${name}_benchmark ${name}_benchmark.cc)
  target_link_libraries(${name}_benchmark PRIVATE planted)
endforeach()
