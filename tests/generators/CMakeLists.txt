add_unit_tests(generators_test
  SOURCES campaign_case_test.cc conformance_test.cc generator_test.cc reported_shapes_test.cc
    variants_test.cc
  LIBRARIES lockstep_cases lockstep_conformance)
