foreach(folder IN ITEMS random graphs conformance shrink steps blocks cases)
  add_subdirectory(${folder})
endforeach()
