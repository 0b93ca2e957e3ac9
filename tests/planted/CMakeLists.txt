add_library(planted STATIC
  composite_faults.cc constant_faults.cc elementwise_faults.cc hunt.cc loaded_model_faults.cc
  pass_faults.cc process_faults.cc product_faults.cc quantized_faults.cc sabotage.cc
  spoiled_runs.cc step_faults.cc structured_faults.cc targets.cc)
target_include_directories(planted PUBLIC ${exported})
target_link_libraries(planted PUBLIC lockstep_harness)
target_compile_options(planted PRIVATE -O1 -Wall -Wno-sign-compare -Wno-maybe-uninitialized)

add_executable(lockstep_planted lockstep_planted.cc)
target_link_libraries(lockstep_planted PRIVATE planted)

add_unit_tests(planted_test SOURCES planted_test.cc LIBRARIES planted LABEL planted)
