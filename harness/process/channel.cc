#include "harness/process/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>

namespace lockstep {
namespace {

constexpr size_t kWord = sizeof(size_t);

size_t Padded(size_t size) { return (size + kWord - 1) / kWord * kWord; }

size_t WordAt(const Bytes& bytes, size_t at) {
  size_t word = 0;
  std::memcpy(&word, &bytes[at], kWord);
  return word;
}

bool ShouldRetry() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

void Message::PutBytes(std::span<const std::byte> field) {
  const size_t size = field.size();
  bytes_.append_range(std::as_bytes(std::span(&size, 1)));
  bytes_.append_range(field);
  bytes_.resize(Padded(bytes_.size()));
}

void Message::PutTexts(std::span<const std::string> texts) {
  Put(texts.size());
  for (const std::string& text : texts) PutText(text);
}

std::span<const std::byte> Message::TakeBytes() {
  if (taken_ + kWord > bytes_.size()) throw ChannelBroken();
  const size_t size = WordAt(bytes_, taken_);
  const auto rest = std::span(bytes_).subspan(taken_ + kWord);
  if (size > rest.size()) throw ChannelBroken();
  taken_ += kWord + Padded(size);
  return rest.first(size);
}

std::string Message::TakeText() {
  const std::span<const std::byte> field = TakeBytes();
  return {reinterpret_cast<const char*>(field.data()), field.size()};
}

std::vector<std::string> Message::TakeTexts() {
  std::vector<std::string> texts;
  for (auto left = Take<size_t>(); left > 0; --left) texts.push_back(TakeText());
  return texts;
}

void Channel::Send(Message message) const {
  const size_t size = message.bytes_.size();
  std::memcpy(message.bytes_.data(), &size, kWord);
  for (std::span<const std::byte> left = message.bytes_; !left.empty();) {
    const ssize_t sent = send(socket_, left.data(), left.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent >= 0) {
      left = left.subspan(sent);
    } else if (ShouldRetry()) {
      wait_(POLLOUT);
    } else {
      throw ChannelBroken();
    }
  }
}

// The message grows with what arrives, so a size that a faulty target has trampled costs nothing.
Message Channel::Receive() const {
  Message message;
  Bytes& bytes = message.bytes_;
  bytes.clear();
  std::array<std::byte, 1 << 16> chunk;
  while (bytes.size() < kWord || bytes.size() < WordAt(bytes, 0)) {
    wait_(POLLIN);
    const ssize_t received = recv(socket_, chunk.data(), chunk.size(), MSG_DONTWAIT);
    if (received == 0 || (received < 0 && !ShouldRetry())) throw ChannelBroken();
    if (received > 0) bytes.append_range(std::span(chunk).first(received));
  }
  return message;
}

}  // namespace lockstep
