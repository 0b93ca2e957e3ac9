channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx_impl_linux-aarch64=15.2
  - sysroot_linux-aarch64=2.34
  - qemu-execve-aarch64=10.2
