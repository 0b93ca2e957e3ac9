foreach(folder IN ITEMS random graphs conformance shrink steps blocks cases native)
  add_subdirectory(${folder})
endforeach()
