add_unit_tests(runtime_test
  SOURCES elementwise_test.cc examples.cc guarded_kernel.cc low_bit_test.cc plan_test.cc
          products_test.cc quantized_test.cc row_groups_test.cc
          structured_test.cc support.cc traits_test.cc
  LIBRARIES lockstep_runtime_under_test lockstep_reference)

add_unit_tests(thread_pool_test
  SOURCES thread_pool_test.cc ${PROJECT_SOURCE_DIR}/runtime_under_test/kernels/thread_pool.cc)
target_include_directories(thread_pool_test PRIVATE
  $<TARGET_PROPERTY:lockstep_runtime_under_test,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_options(thread_pool_test PRIVATE -fsanitize=thread)
target_link_options(thread_pool_test PRIVATE -fsanitize=thread)
set_target_properties(thread_pool_test PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
