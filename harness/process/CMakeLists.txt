lockstep_add_library(process COLD
  SOURCES
    backtrace.cc channel.cc child_process.cc descriptor.cc fork_server.cc forked_call.cc heap.cc
    interruption.cc limits.cc scratch_folder.cc spawn.cc
  USES report_model)
if(LOCKSTEP_COVERAGE)
  target_compile_definitions(lockstep_process PRIVATE LOCKSTEP_COVERAGE)
endif()
