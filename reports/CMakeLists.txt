find_package(nlohmann_json REQUIRED)

foreach(folder IN ITEMS model baseline writers)
  add_subdirectory(${folder})
endforeach()

# Nothing here is hot, and optimising the JSON library's templates is a large part of the build.
foreach(library IN ITEMS report_model baseline report_writers)
  target_link_libraries(lockstep_${library} PUBLIC nlohmann_json::nlohmann_json)
  target_compile_options(lockstep_${library} PRIVATE -Og)
endforeach()
