#include "harness/process/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace lockstep {
namespace {

bool ShouldRetry() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

Channel::Channel(int socket)
    : Channel(socket, [socket](short events) {
        pollfd watched = {socket, events};
        poll(&watched, 1, -1);
      }) {}

// The size goes in the same call as the message, so that the other end wakes only once.
void Channel::Send(std::span<const std::byte> message) const {
  size_t size = message.size();
  std::array<iovec, 2> parts = {
      {{&size, sizeof size}, {const_cast<std::byte*>(message.data()), message.size()}}};
  const msghdr header = {.msg_iov = parts.data(), .msg_iovlen = parts.size()};
  while (parts[0].iov_len + parts[1].iov_len > 0) {
    const ssize_t result = sendmsg(socket_, &header, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (result < 0 && !ShouldRetry()) throw ChannelBroken();
    if (result < 0) wait_(POLLOUT);
    size_t sent = std::max<ssize_t>(result, 0);
    for (iovec& part : parts) {
      const size_t step = std::min(sent, part.iov_len);
      part = {static_cast<std::byte*>(part.iov_base) + step, part.iov_len - step};
      sent -= step;
    }
  }
}

// The message grows with what arrives, so a size that a faulty target has overwritten costs
// nothing.
std::vector<std::byte> Channel::Receive() const {
  constexpr size_t kFirstPart = 1 << 20;
  size_t size = 0;
  wait_(POLLIN);
  ReceiveExactly(std::as_writable_bytes(std::span(&size, 1)));
  std::vector<std::byte> message;
  while (message.size() < size) {
    const size_t done = message.size();
    message.resize(std::min(size, std::max(kFirstPart, 2 * done)));
    ReceiveExactly(std::span(message).subspan(done));
  }
  return message;
}

void Channel::ReceiveExactly(std::span<std::byte> buffer) const {
  while (!buffer.empty()) {
    const ssize_t received = recv(socket_, buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (received == 0 || (received < 0 && !ShouldRetry())) throw ChannelBroken();
    if (received < 0) wait_(POLLIN);
    buffer = buffer.subspan(std::max<ssize_t>(received, 0));
  }
}

}  // namespace lockstep
