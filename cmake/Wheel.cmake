# The wheel's package is laid out as an installation is. pyproject.toml builds only this target and
# installs only this component, and auditwheel then adds the libraries that they need.
add_custom_target(wheel_contents)
add_dependencies(wheel_contents lockstep lockstep_torch_files neuralnetworks)

# A manylinux tag allows only an older C++ library than ours. The other libraries use the system's,
# so the two must not see each other's symbols.
foreach(target IN ITEMS lockstep lockstep_torch_files neuralnetworks)
  target_link_options(${target} PRIVATE -static-libstdc++ LINKER:--exclude-libs=libstdc++.a)
endforeach()

install(TARGETS lockstep RUNTIME DESTINATION bin COMPONENT wheel)
install(TARGETS lockstep_backtrace neuralnetworks LIBRARY DESTINATION lib COMPONENT wheel)
# It goes in under the name that the program loads. Installing a plain file does not strip it.
target_link_options(lockstep_torch_files PRIVATE -s)
install(PROGRAMS $<TARGET_FILE:lockstep_torch_files> RENAME liblockstep_torch_jit.so
  DESTINATION lib COMPONENT wheel)
install(DIRECTORY harness/shipped/ DESTINATION share/lockstep COMPONENT wheel
  USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
install(DIRECTORY specs/schemas/ DESTINATION share/lockstep/schemas COMPONENT wheel
  FILES_MATCHING PATTERN *.schema.json)
