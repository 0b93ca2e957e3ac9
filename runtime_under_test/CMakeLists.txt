foreach(folder IN ITEMS kernels plan converters nnapi)
  add_subdirectory(${folder})
endforeach()
