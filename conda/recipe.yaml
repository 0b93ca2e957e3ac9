package:
  name: lockstep
  version: 0.4.0

source:
  path: ..

build:
  script:
    - cmake -B build -G Ninja -DCMAKE_INSTALL_PREFIX="$PREFIX" -DCMAKE_PREFIX_PATH="$PREFIX" -DLOCKSTEP_BUILD_TESTS=OFF
    - cmake --build build --parallel "$CPU_COUNT"
    - cmake --install build --strip

# The versions are those of environment.yml.
requirements:
  build:
    - gxx_linux-64 15.3.*
    - cmake 4.4.*
    - ninja 1.13.*
  host:
    - libtorch ==2.14.1 cpu_*
    - libhwy 1.4.*
    - eigen 5.0.*
    - flatbuffers 25.12.*
    - libonnx 1.22.*
    - libprotobuf
    - libabseil
    - onnxruntime-cpp ==1.24.2 *cpu
    - nlohmann_json 3.12.*
    - cli11 2.7.*
    - indicators 2.3.*
    - xxhash 0.8.*
    - libzip 1.12.*
  # The built-in baselines are of these very versions.
  run:
    - libtorch ==2.14.1 cpu_*
    - onnxruntime-cpp ==1.24.2 *cpu

tests:
  - script:
      - lockstep fuzz --cases 100

about:
  summary: Conformance and differential testing for neural-network converters and runtimes
