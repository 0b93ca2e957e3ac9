find_package(CLI11 REQUIRED)
find_package(indicators REQUIRED)

lockstep_add_library(harness COLD
  SOURCES
    bench_command.cc builtin_targets.cc campaign_commands.cc checked_models.cc console.cc
    diff_command.cc feeds.cc flag_values.cc main.cc model_commands.cc model_to_run.cc
    open_model.cc source_models.cc
  USES campaign conversion_passes diff targets)
target_compile_definitions(lockstep_harness PRIVATE LOCKSTEP_VERSION="${PROJECT_VERSION}")
target_link_libraries(lockstep_harness PRIVATE
  CLI11::CLI11 indicators::indicators nlohmann_json::nlohmann_json ${XXHASH_LIBRARY})

add_executable(lockstep lockstep.cc)
lockstep_optimize(lockstep COLD)
lockstep_compile_options(lockstep)
target_link_libraries(lockstep PRIVATE lockstep_harness)
