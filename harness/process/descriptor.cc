#include "harness/process/descriptor.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

namespace lockstep {
namespace {

std::pair<Descriptor, Descriptor> OwnEnds(int result, const std::array<int, 2>& ends) {
  if (result != 0)
    throw std::system_error(errno, std::generic_category(), "cannot start a process");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

}  // namespace

void Descriptor::Close() {
  if (descriptor_ >= 0) close(std::exchange(descriptor_, -1));
}

std::pair<Descriptor, Descriptor> OpenSocketPair() {
  std::array<int, 2> ends = {};
  return OwnEnds(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), ends);
}

std::pair<Descriptor, Descriptor> OpenPipe() {
  std::array<int, 2> ends = {};
  return OwnEnds(pipe2(ends.data(), O_CLOEXEC), ends);
}

}  // namespace lockstep
