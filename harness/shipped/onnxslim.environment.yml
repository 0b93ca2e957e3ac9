channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - onnxslim==0.1.99
      - onnx==1.24.0
      - onnxruntime==1.32.0
      - numpy==2.4.6
      - ml_dtypes==0.5.4
