foreach(folder IN ITEMS types ops ir io schemas)
  add_subdirectory(${folder})
endforeach()

# All of them, for the other top folders.
add_library(lockstep_specs INTERFACE)
target_link_libraries(lockstep_specs INTERFACE lockstep_io lockstep_schemas)
