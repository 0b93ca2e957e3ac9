foreach(folder IN ITEMS common mslite nnapi onnx pytorch tflite)
  add_subdirectory(${folder})
endforeach()
