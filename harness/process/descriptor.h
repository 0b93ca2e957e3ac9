#pragma once

#include <utility>

namespace lockstep {

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int descriptor = -1) : descriptor_(descriptor) {}
  Descriptor(Descriptor&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~Descriptor() { Close(); }

  int get() const { return descriptor_; }
  void Close();

 private:
  int descriptor_;
};

// Both are closed on exec. A pipe's first end is the one to read from.
std::pair<Descriptor, Descriptor> OpenSocketPair();
std::pair<Descriptor, Descriptor> OpenPipe();

}  // namespace lockstep
