channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  # Inductor compiles the C++ that it generates.
  - gxx=15.3
  - pip
  - pip:
      - torch==2.16.0
      - numpy==2.4.6
      - ml_dtypes==0.5.4
