channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - cloudpickle==3.1.2
      - ml_dtypes==0.5.4
      - numpy==2.4.6
      - pytest==9.0.2
      - pytest-xdist==3.8.0
