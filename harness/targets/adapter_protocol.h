// The messages between Lockstep and an adapter. docs/adapters.md specifies them.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "harness/api/target.h"

namespace lockstep::adapter {

inline constexpr int kProtocolVersion = 1;

struct Greeting {
  std::string version;
  std::vector<std::string> passes;
  // Whether it can keep a model loaded for the next request.
  bool keeps_models = false;
  // Whether it knows the names of the low-bit dtypes.
  bool low_bit = false;
  // Whether it outlives a crash of the runtime, and answers with that.
  bool reports_crashes = false;
  // Whether it can quickly go on in a new process.
  bool restarts = false;
};

struct Reply {
  enum class Kind : uint8_t { kOutputs, kRefused, kUnsupported, kCrashed, kOutOfMemory };

  Kind kind = Kind::kOutputs;
  std::vector<Tensor> outputs;
  std::string text;
  Timing timing;
  std::optional<size_t> overwritten_input;
  PassResults passes;
};

// The stream ended before a message did.
class StreamEnded : public Error {
 public:
  StreamEnded() : Error("it closed its output") {}
};

// For an adapter that `restarts`. It answers with no outputs.
std::string EncodeRestartRequest();

// The model's bytes follow it, and then each input's. Without a model, the request is for the one
// that the request before asked to keep.
std::string EncodeRequestHeader(std::optional<size_t> model_size, bool keep,
                                std::span<const Tensor> inputs, const PrepareOptions& options);

// Each method throws an Error that says what is wrong with the stream.
class Decoder {
 public:
  // Fills some of a buffer and returns how much; 0 at the end of the stream.
  using Read = std::function<size_t(std::span<char> buffer)>;
  // Takes whatever stands between the messages.
  using Stray = std::function<void(std::string_view text)>;

  Decoder(Read read, Stray stray) : read_(std::move(read)), stray_(std::move(stray)) {}

  Greeting TakeGreeting();
  Reply TakeReply();

 private:
  void ReadMore();
  void SkipToMarker();
  std::string TakeHeader();
  std::string Take(size_t size);

  Read read_;
  Stray stray_;
  std::string pending_;
};

}  // namespace lockstep::adapter
