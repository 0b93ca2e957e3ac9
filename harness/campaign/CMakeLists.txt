find_package(Threads REQUIRED)

lockstep_add_library(campaign
  SOURCES
    campaign.cc finding_folder.cc job.cc machine.cc model_checks.cc output_folder.cc
    probe_cache.cc probed_format.cc repro_script.cc scheduler.cc support_check.cc tallies.cc tasks.cc
  USES cases check conformance report_writers)
lockstep_embed_text(lockstep_campaign repro_body.py)
target_compile_definitions(lockstep_campaign PRIVATE
  LOCKSTEP_VERSION="${PROJECT_VERSION}"
  LOCKSTEP_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
target_link_libraries(lockstep_campaign PRIVATE Threads::Threads)
