foreach(folder IN ITEMS intervals kernels evaluation converters)
  add_subdirectory(${folder})
endforeach()
