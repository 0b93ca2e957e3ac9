add_unit_tests(generators_test
  SOURCES generator_test.cc variants_test.cc
  LIBRARIES lockstep_generators)
