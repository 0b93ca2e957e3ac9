foreach(folder IN ITEMS intervals kernels evaluation spread converters)
  add_subdirectory(${folder})
endforeach()
