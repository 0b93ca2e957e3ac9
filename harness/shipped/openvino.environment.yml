channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - openvino==2026.5.1
      - numpy==2.4.6
      - ml_dtypes==0.5.4
