foreach(folder IN ITEMS common mslite onnx pytorch tflite)
  add_subdirectory(${folder})
endforeach()
