#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

namespace lockstep {

// The other end has closed.
class ChannelBroken : public std::runtime_error {
 public:
  ChannelBroken() : std::runtime_error("the channel to the worker broke") {}
};

// Messages of bytes over one end of a socket.
class Channel {
 public:
  // Called with POLLIN or POLLOUT. It returns when the socket may be ready, or throws.
  using Wait = std::function<void(short events)>;

  Channel(int socket, Wait wait) : socket_(socket), wait_(std::move(wait)) {}
  // Waits for as long as it takes.
  explicit Channel(int socket);

  void Send(std::span<const std::byte> message) const;
  std::vector<std::byte> Receive() const;

 private:
  void ReceiveExactly(std::span<std::byte> buffer) const;

  int socket_;
  Wait wait_;
};

}  // namespace lockstep
