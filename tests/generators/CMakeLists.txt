add_unit_tests(generators_test
  SOURCES conformance_test.cc generator_test.cc variants_test.cc
  LIBRARIES lockstep_conformance lockstep_shrink)
