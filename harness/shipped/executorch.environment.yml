channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - executorch==1.6.0
      - torch==2.15.0
      - torchao==0.18.0
      - numpy==2.4.6
      - ml_dtypes==0.5.4
