find_library(MPFR_LIBRARY mpfr REQUIRED)
find_path(MPFR_INCLUDE_DIR mpfr.h REQUIRED)
add_library(precise STATIC precise.cc)
target_include_directories(precise SYSTEM PUBLIC ${MPFR_INCLUDE_DIR})
target_link_libraries(precise PUBLIC test_support ${MPFR_LIBRARY})

add_unit_tests(specs_test
  SOURCES graph_test.cc rules_test.cc sharing_test.cc tensor_test.cc
  LIBRARIES lockstep_conformance lockstep_shrink precise)
target_compile_definitions(specs_test PRIVATE RULES_HEADER="${PROJECT_SOURCE_DIR}/specs/ops/rules.h")
