add_unit_tests(reference_test
  SOURCES allowances_test.cc choices_test.cc dynamic_range_test.cc exact_test.cc functions_test.cc
          fusion_test.cc large_winograd_test.cc quantization_test.cc shortcuts_test.cc
          soundness_test.cc sums_test.cc
  LIBRARIES lockstep_conformance lockstep_shrink precise)

add_unit_tests(spread_test
  SOURCES spread_test.cc
  LIBRARIES lockstep_spread lockstep_graphs lockstep_runtime_under_test)
