foreach(folder IN ITEMS random graphs conformance shrink steps)
  add_subdirectory(${folder})
endforeach()
