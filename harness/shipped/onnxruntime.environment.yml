# For other releases, such as onnxruntime@1.32.0. The one below is among Lockstep's own libraries.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - onnxruntime==1.24.2
      - numpy==2.4.6
