lockstep_add_library(nnapi_client
  SOURCES
    assemble.cc
    built_model.cc
    control_flow.cc
    device.cc
    dialect.cc
    elementwise.cc
    emitter.cc
    graph_client.cc
    library.cc
    movement.cc
    pool.cc
    products.cc
    recurrent.cc
    reductions.cc
    session.cc
    windows.cc
  USES exporter)
target_link_libraries(lockstep_nnapi_client PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(lockstep_nnapi_client PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
