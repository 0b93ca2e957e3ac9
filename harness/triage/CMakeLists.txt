find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)

lockstep_add_library(triage COLD
  SOURCES
    attribution.cc case_checker.cc conditions.cc counterfactual.cc counterpart.cc diagnosis.cc
    evidence.cc identity.cc known_faults.cc near_misses.cc reducer.cc replay.cc severity.cc
    support_findings.cc surprises.cc
  USES verdict baseline)
target_include_directories(lockstep_triage SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(lockstep_triage PRIVATE ${XXHASH_LIBRARY})
