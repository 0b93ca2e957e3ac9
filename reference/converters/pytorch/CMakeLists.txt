find_package(nlohmann_json REQUIRED)

lockstep_add_library(pytorch_writer
  SOURCES
    computations.cc
    dynamic.cc
    elementwise.cc
    emitter.cc
    movement.cc
    open_sizes.cc
    recurrent.cc
    rewrites.cc
    sizes.cc
    special_cases.cc
    special_computations.cc
    special_movement.cc
    writer.cc
    exported_graph.cc
    exported_program.cc
  USES exporter)
target_link_libraries(lockstep_pytorch_writer PRIVATE nlohmann_json::nlohmann_json)
