find_package(nlohmann_json REQUIRED)
link_libraries(nlohmann_json::nlohmann_json)
# Nothing here is hot, and optimising the JSON library's templates is a large part of the build.
add_compile_options(-Og)

add_subdirectory(model)
add_subdirectory(baseline)
add_subdirectory(writers)
