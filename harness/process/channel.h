// Messages between the supervisor and a worker. Both ends are the same program, so the layout is
// private and needs no version.
#pragma once

#include <cstring>
#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "specs/tensor.h"

namespace lockstep {

// The other end has closed, or has sent something that is no message.
class ChannelBroken : public std::runtime_error {
 public:
  ChannelBroken() : std::runtime_error("the channel to the worker broke") {}
};

// Fields are taken in the order in which they were put.
class Message {
 public:
  void PutBytes(std::span<const std::byte> field);
  void PutText(std::string_view text) { PutBytes(std::as_bytes(std::span(text))); }
  void PutTexts(std::span<const std::string> texts);
  template <class T>
    requires std::is_trivially_copyable_v<T>
  void Put(const T& value) {
    PutBytes(std::as_bytes(std::span(&value, 1)));
  }

  // Aligned to eight bytes, and valid as long as the message.
  std::span<const std::byte> TakeBytes();
  std::string TakeText();
  std::vector<std::string> TakeTexts();
  template <class T>
    requires std::is_trivially_copyable_v<T>
  T Take() {
    const std::span<const std::byte> field = TakeBytes();
    if (field.size() != sizeof(T)) throw ChannelBroken();
    T value;
    std::memcpy(&value, field.data(), sizeof(T));
    return value;
  }

  size_t size() const { return bytes_.size(); }

 private:
  friend class Channel;

  // The total size, then each field's size and padded contents.
  Bytes bytes_ = Bytes(sizeof(size_t));
  size_t taken_ = sizeof(size_t);
};

// One end of a socket, on which requests and replies alternate.
class Channel {
 public:
  // Called with POLLIN or POLLOUT. It returns when the socket may be ready, or throws.
  using Wait = std::function<void(short events)>;

  Channel(int socket, Wait wait) : socket_(socket), wait_(std::move(wait)) {}

  void Send(Message message) const;
  Message Receive() const;

 private:
  int socket_;
  Wait wait_;
};

}  // namespace lockstep
