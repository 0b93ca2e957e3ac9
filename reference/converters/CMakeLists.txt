foreach(folder IN ITEMS common mslite nnapi onnx passes pytorch tflite)
  add_subdirectory(${folder})
endforeach()
