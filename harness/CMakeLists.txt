find_package(nlohmann_json REQUIRED)

foreach(folder IN ITEMS api process formats targets runner verdict triage check campaign diff cli
    board)
  add_subdirectory(${folder})
endforeach()
