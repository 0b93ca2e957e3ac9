# The toolchain of the preset `aarch64`: the compiler that `./run install aarch64` gets.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER $ENV{LOCKSTEP_ENVIRONMENTS}/aarch64/bin/aarch64-conda-linux-gnu-g++)
# So that a board needs no library. libstdc++ refers to these weakly, which would leave them out.
set(weak __pthread_key_create pthread_cond_broadcast pthread_cond_destroy pthread_cond_signal
  pthread_cond_wait pthread_create pthread_detach pthread_join pthread_once)
list(JOIN weak " -u " undefined)
set(CMAKE_EXE_LINKER_FLAGS_INIT "-static -s -u ${undefined}")
# GCC's notes are about its releases before 10.
set(CMAKE_CXX_FLAGS_INIT -Wno-psabi)
