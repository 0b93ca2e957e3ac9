find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)

lockstep_add_library(triage COLD
  SOURCES
    as_written.cc attribution.cc case_checker.cc conditions.cc counterfactual.cc counterpart.cc
    diagnosis.cc evidence.cc identity.cc integer_range.cc known_faults.cc native_nodes.cc
    near_misses.cc quick_test.cc reducer.cc relaxations.cc replay.cc severity.cc shared_faults.cc
    step_isolation.cc support_findings.cc surprises.cc triage.cc triggers.cc
  USES verdict baseline blocks steps)
set_target_properties(lockstep_triage PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(lockstep_triage SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(lockstep_triage PRIVATE ${XXHASH_LIBRARY})
