find_package(nlohmann_json REQUIRED)

foreach(folder IN ITEMS model baseline writers)
  add_subdirectory(${folder})
endforeach()

foreach(library IN ITEMS report_model baseline report_writers)
  target_link_libraries(lockstep_${library} PUBLIC nlohmann_json::nlohmann_json)
endforeach()
