channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pytorch=2.13.0=cpu_*
  - torchvision=0.28.0=cpu_*
  - numpy=2.4.6
  - pip
  - pip:
      - onnx==1.24.0
      - onnx-ir==1.2.0
      - onnxruntime==1.24.2
      - onnxscript==0.7.2
      - polygraphy==0.53.6
      - psutil==7.0.0
      - transformers==5.27.1
