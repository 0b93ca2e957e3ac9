find_package(Python3 REQUIRED COMPONENTS Interpreter)

# As a vendor would build them.
foreach(source IN ITEMS unruly_adapter.cc ${PROJECT_SOURCE_DIR}/examples/board/adapter.cc)
  cmake_path(GET source STEM name)
  add_executable(cpp_${name} ${source})
  set_target_properties(cpp_${name} PROPERTIES CXX_STANDARD 17)
  target_include_directories(cpp_${name} PRIVATE ${PROJECT_SOURCE_DIR}/harness/shipped)
  target_compile_options(cpp_${name} PRIVATE -O0 -Wall -Wextra -Wconversion -Werror)
endforeach()
# For the linters. The preset aarch64 builds it.
add_subdirectory(planted)

# add_board_test(NAME LABEL): that class of board_test.py.
function(add_board_test name label)
  add_test(NAME board.${name}
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/board_test.py ${name})
  set_tests_properties(board.${name} PROPERTIES LABELS ${label}
    ENVIRONMENT "LOCKSTEP=$<TARGET_FILE:lockstep>;PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/campaigns")
endfunction()

add_board_test(Header campaigns)
add_board_test(Connections campaigns)
add_board_test(Emulated aarch64)
add_board_test(OverSsh ssh)
