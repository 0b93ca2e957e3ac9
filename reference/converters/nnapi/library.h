// Any shared library that has the ABI of NNAPI.
#pragma once

#include <filesystem>
#include <memory>

#include "specs/schemas/nnapi.h"

namespace lockstep::nnapi::client {

// It stays loaded, for a library may leave threads running.
class Library {
 public:
  // A bare name is looked for on the library path. Throws an Error that names the path and the
  // cause.
  explicit Library(const std::filesystem::path& path);

  // Throws if there is no such function. Only those in use are looked up, so an older library can
  // run what it has the functions for.
  void* Find(const char* name) const;
  bool Has(const char* name) const;

 private:
  std::filesystem::path path_;
  void* handle_;
};

// Throws an Error that names the function and the code, unless that is NO_ERROR.
void CheckResult(const char* function, int code);

// Frees its object with the library's own function.
template <class Object>
using Handle = std::unique_ptr<Object, void (*)(Object*)>;

// `create` is given the place for the new object.
template <class Object>
Handle<Object> Create(void (*release)(Object*), auto create) {
  Object* object = nullptr;
  create(&object);
  return {object, release};
}

}  // namespace lockstep::nnapi::client

// A function of the library, with the type that the ABI gives it.
#define NNAPI_FUNCTION(library, name) reinterpret_cast<decltype(&(name))>((library).Find(#name))

// Calls one, and throws unless it succeeds.
#define NNAPI_CALL(library, name, ...) \
  ::lockstep::nnapi::client::CheckResult(#name, NNAPI_FUNCTION(library, name)(__VA_ARGS__))
