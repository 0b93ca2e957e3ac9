lockstep_add_library(process COLD
  SOURCES
    backtrace.cc channel.cc child_process.cc descriptor.cc fork_server.cc forked_call.cc heap.cc
    interruption.cc limits.cc scratch_folder.cc spawn.cc
  USES report_model)
if(LOCKSTEP_COVERAGE)
  target_compile_definitions(lockstep_process PRIVATE LOCKSTEP_COVERAGE)
endif()

# Adapters load this into their own process, so it needs only the C library.
add_library(lockstep_backtrace MODULE backtrace.cc)
lockstep_compile_options(lockstep_backtrace)
target_include_directories(lockstep_backtrace PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/include)
target_compile_options(lockstep_backtrace PRIVATE -fno-exceptions -fno-sanitize=all)
target_link_options(lockstep_backtrace PRIVATE -nostdlib++ -fno-sanitize=all)
