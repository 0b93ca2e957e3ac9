lockstep_add_part(importer
  SOURCES arithmetic.cc elementary.cc importer.cc movement.cc narrowing.cc slices.cc
  USES runtime_under_test)

foreach(format IN ITEMS mslite onnx pytorch tflite)
  add_subdirectory(${format})
endforeach()
