cmake_minimum_required(VERSION 3.28)
project(Lockstep VERSION 0.3.0 LANGUAGES CXX)

option(LOCKSTEP_BUILD_TESTS "Build Lockstep's own tests" ${PROJECT_IS_TOP_LEVEL})
option(LOCKSTEP_WARNINGS_AS_ERRORS "Treat warnings in Lockstep's source as errors" OFF)
option(LOCKSTEP_OPTIMIZE_ALL "Optimise all of Lockstep, at the cost of a longer build" OFF)
option(LOCKSTEP_COVERAGE "Count which lines of runtime_under_test/ are run, for gcov" OFF)
option(LOCKSTEP_LIBFUZZER "Build Lockstep's parsers for libFuzzer, in place of the tests" OFF)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Our files are short beside the standard headers that they include. Compiled sixteen at a time, they
# build and lint much faster. So the private names within one library must be distinct.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
# The modules that hold LibTorch are loaded by name.
set(CMAKE_BUILD_RPATH ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
set(CMAKE_INSTALL_RPATH $ORIGIN/../lib)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
# A project that names no build type still wants a quick campaign.
add_compile_options($<$<CONFIG:>:-O2>)

include(cmake/Layers.cmake)
include(cmake/LibTorch.cmake)

add_subdirectory(specs)
add_subdirectory(runtime_under_test)
add_subdirectory(reference)
add_subdirectory(generators)
add_subdirectory(reports)
add_subdirectory(harness)
include(cmake/Install.cmake)

if(LOCKSTEP_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
elseif(LOCKSTEP_LIBFUZZER)
  add_subdirectory(tests/fuzzers)
endif()
