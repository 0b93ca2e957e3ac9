foreach(folder IN ITEMS random graphs conformance shrink)
  add_subdirectory(${folder})
endforeach()
