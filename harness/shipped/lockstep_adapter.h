// Speaks Lockstep's adapter protocol, so that an adapter in C++ has only to run a model.
//
// It is one file, for C++17 on Linux or Android, and needs no library:
//
//   int main() {
//     return lockstep_adapter::Serve([](lockstep_adapter::Request& request) {
//       auto model = std::make_shared<MyModel>(request.model);
//       return [model](lockstep_adapter::Tensors& inputs) { return model->Run(inputs); };
//     });
//   }
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <new>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// NOLINTBEGIN(modernize-use-ranges, modernize-use-starts-ends-with, modernize-use-std-print)
// NOLINTBEGIN(readability-container-contains): these ask for C++20.
namespace lockstep_adapter {

using Bytes = std::vector<uint8_t>;

// Dense, row-major and little-endian. The dtype has its name in Lockstep, such as "f32" or "u8".
struct Tensor {
  std::string dtype;
  std::vector<int64_t> shape;
  Bytes bytes;
};
using Tensors = std::vector<Tensor>;

struct Request {
  Bytes model;
  // Those of the first run, for a runtime that needs their shapes to load the model.
  Tensors inputs;
  std::vector<std::string> disabled_passes;
  int threads = 1;
  // Asks a runtime that can save its optimised model to do so, and to run what it then loads.
  bool reload_optimized = false;
  // For the adapter to fill in as it loads: whether each pass or delegate changed the model.
  std::map<std::string, bool> passes;
};

// A loaded model, which is called once for each run.
using Loaded = std::function<Tensors(Tensors& inputs)>;
// The request outlives the model that is loaded from it.
using Load = std::function<Loaded(Request& request)>;

// Throw this for a model that the runtime does not claim to run. Any other exception is a refusal.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Options {
  std::string version;
  // The optimisations that the runtime can do without.
  std::vector<std::string> passes;
  // Whether it knows the dtypes of two bits, and the floats of four and eight.
  bool low_bit = false;
};

namespace internal {

inline constexpr std::string_view kMarker = "#lockstep ";

// A string, a number or a word is in `text`. An object's values are items that have a key.
// NOLINTBEGIN(misc-no-recursion): kDeepest bounds it.
struct Json {
  const Json& operator[](std::string_view name) const {
    static const Json kMissing;
    for (const Json& item : items) {
      if (item.key == name) return item;
    }
    return kMissing;
  }
  double Number() const { return std::strtod(text.c_str(), nullptr); }
  int64_t Integer() const { return std::strtoll(text.c_str(), nullptr, 10); }

  std::string key;
  std::string text;
  std::vector<Json> items;
};

// For what Lockstep writes, which escapes only quotes, backslashes and control characters.
class JsonReader {
 public:
  explicit JsonReader(std::string_view text) : rest_(text) {}

  Json Value(int depth = 0) {
    constexpr int kDeepest = 16;
    if (depth > kDeepest) throw std::runtime_error("a request is nested too deeply");
    Json value;
    const bool is_object = Skip('{');
    if (!is_object && !Skip('[')) {
      value.text = Skip('"') ? RestOfString() : Word();
      return value;
    }
    while (!Skip(is_object ? '}' : ']')) {
      std::string key = is_object && Skip('"') ? RestOfString() : "";
      Skip(':');
      value.items.push_back(Value(depth + 1));
      value.items.back().key = std::move(key);
      Skip(',');
    }
    return value;
  }

 private:
  char Take() {
    if (rest_.empty()) throw std::runtime_error("a request ends too early");
    const char next = rest_.front();
    rest_.remove_prefix(1);
    return next;
  }

  bool Skip(char wanted) {
    while (!rest_.empty() && rest_.front() == ' ') Take();
    return !rest_.empty() && rest_.front() == wanted && Take() == wanted;
  }

  std::string RestOfString() {
    std::string text;
    for (char next = Take(); next != '"'; next = Take()) text += next == '\\' ? Take() : next;
    return text;
  }

  std::string Word() {
    std::string word(1, Take());
    while (!rest_.empty() && std::strchr(",]} ", rest_.front()) == nullptr) word += Take();
    return word;
  }

  std::string_view rest_;
};
// NOLINTEND(misc-no-recursion)

// A runtime's message may be in any encoding, so each byte past ASCII stands for itself.
inline std::string Quoted(std::string_view text) {
  std::string quoted = "\"";
  for (const char each : text) {
    const auto byte = static_cast<unsigned char>(each);
    std::array<char, 8> escaped = {each};
    if (byte < ' ' || byte > '~' || each == '"' || each == '\\')
      std::snprintf(escaped.data(), escaped.size(), "\\u%04x", byte);
    quoted += escaped.data();
  }
  return quoted + '"';
}

template <class Items, class Write>
std::string Joined(const Items& items, Write write) {
  std::string text;
  for (const auto& item : items) text.append(text.empty() ? "" : ",").append(write(item));
  return text;
}

inline std::string Describe(const Tensor& tensor) {
  return R"({"dtype":)" + Quoted(tensor.dtype) + R"(,"shape":[)" +
         Joined(tensor.shape, [](int64_t size) { return std::to_string(size); }) + R"(],"bytes":)" +
         std::to_string(tensor.bytes.size()) + "}";
}

struct Reply {
  // Those of its JSON object.
  std::string members;
  Tensors tensors;
};

inline void Send(std::FILE* stream, const Reply& reply) {
  const std::string line = std::string(kMarker) + "{" + reply.members + "}\n";
  std::fputs(line.c_str(), stream);
  for (const Tensor& tensor : reply.tensors) {
    if (!tensor.bytes.empty()) std::fwrite(tensor.bytes.data(), 1, tensor.bytes.size(), stream);
  }
  std::fflush(stream);
}

// It grows with what arrives, so a size that is wrong costs nothing.
inline Bytes ReadBytes(std::FILE* stream, const Json& size) {
  constexpr size_t kPart = size_t{1} << 20;
  const auto wanted = static_cast<size_t>(size.Integer());
  Bytes bytes;
  while (bytes.size() < wanted) {
    const size_t count = std::min(kPart, wanted - bytes.size());
    bytes.resize(bytes.size() + count);
    if (std::fread(&bytes[bytes.size() - count], 1, count, stream) != count)
      throw std::runtime_error("a request ends too early");
  }
  return bytes;
}

struct Message {
  Request request;
  bool has_model = false;
  bool keeps_model = false;
  double timed_seconds = 0;
};

// False at the end of the stream.
inline bool Receive(std::FILE* stream, Message& message) {
  std::string line;
  for (int next = std::getc(stream); next != '\n'; next = std::getc(stream)) {
    if (next == EOF) return false;
    line += static_cast<char>(next);
  }
  if (line.rfind(kMarker, 0) != 0) throw std::runtime_error("a request lacks its marker");
  const Json header = JsonReader(std::string_view(line).substr(kMarker.size())).Value();
  message = {{},
             !header["model"].text.empty(),
             header["keep"].text == "true",
             header["timing"]["seconds"].Number()};
  Request& request = message.request;
  request.model = ReadBytes(stream, header["model"]);
  for (const Json& input : header["inputs"].items) {
    request.inputs.push_back({input["dtype"].text, {}, ReadBytes(stream, input["bytes"])});
    for (const Json& size : input["shape"].items)
      request.inputs.back().shape.push_back(size.Integer());
  }
  for (const Json& pass : header["disabled_passes"].items)
    request.disabled_passes.push_back(pass.text);
  request.threads = static_cast<int>(header["threads"].Integer());
  request.reload_optimized = header["reload_optimized"].text == "true";
  return true;
}

// The seconds that each run takes, as a list in JSON.
inline std::string TimeRuns(const Loaded& loaded, Tensors& inputs, double seconds) {
  constexpr size_t kMostRuns = 20'000;
  std::vector<int64_t> nanoseconds;
  for (double total = 0; total < seconds && nanoseconds.size() < kMostRuns;) {
    const auto start = std::chrono::steady_clock::now();
    loaded(inputs);
    const std::chrono::nanoseconds taken = std::chrono::steady_clock::now() - start;
    nanoseconds.push_back(taken.count());
    total += std::chrono::duration<double>(taken).count();
  }
  return Joined(nanoseconds, [](int64_t each) { return std::to_string(each) + "e-9"; });
}

// Holds the loaded model from one request to the next.
class Session {
 public:
  explicit Session(Load load) : load_(std::move(load)) {}

  // The model is dropped before the reply, so that a crash in freeing it is this request's.
  Reply Answer(Message message) {
    Reply reply;
    try {
      reply = Run(message);
      if (message.keeps_model) return reply;
    } catch (const Unsupported& error) {
      reply.members = R"("unsupported":)" + Quoted(error.what());
    } catch (const std::bad_alloc& error) {
      reply.members = R"("out_of_memory":)" + Quoted(error.what());
    } catch (const std::exception& error) {
      reply.members = R"("refused":)" + Quoted(error.what());
    }
    loaded_ = nullptr;
    return reply;
  }

 private:
  Reply Run(Message& message) {
    const Tensors as_sent = message.request.inputs;
    if (message.has_model) {
      loaded_ = nullptr;
      request_ = std::move(message.request);
      loaded_ = load_(request_);
    }
    Tensors inputs = as_sent;
    Reply reply = {"", loaded_(inputs)};
    reply.members = R"("outputs":[)" + Joined(reply.tensors, Describe) + R"(],"passes":{)" +
                    Joined(request_.passes,
                           [](const auto& pass) {
                             return Quoted(pass.first) + (pass.second ? ":true" : ":false");
                           }) +
                    "}";
    for (size_t k = 0; k < as_sent.size() && k < inputs.size(); ++k) {
      if (inputs[k].bytes == as_sent[k].bytes) continue;
      reply.members += R"(,"overwritten_input":)" + std::to_string(k);
      break;
    }
    if (message.timed_seconds > 0)
      reply.members +=
          R"(,"timing":{"runs":[)" + TimeRuns(loaded_, inputs, message.timed_seconds) + "]}";
    return reply;
  }

  Load load_;
  Request request_;
  Loaded loaded_;
};

inline int AnswerAll(const Load& load, std::FILE* replies, volatile bool& owes_reply) try {
  Session session(load);
  for (Message message; Receive(stdin, message); message = {}) {
    owes_reply = true;
    const Reply reply = session.Answer(std::move(message));
    std::fflush(stdout);
    owes_reply = false;
    Send(replies, reply);
  }
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return EXIT_FAILURE;
}

// Returns the child's wait status. `alive` is a pipe whose other end only the child holds. A child
// that hangs is killed once nobody reads the replies, lest it keep the board busy.
inline int AwaitChild(pid_t child, int alive, std::FILE* replies) {
  std::array<pollfd, 2> watched = {{{alive, 0, 0}, {fileno(replies), 0, 0}}};
  while (poll(watched.data(), watched.size(), -1) < 0 && errno == EINTR) {
  }
  if (watched[1].revents != 0) kill(child, SIGKILL);
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

inline std::string DescribeEnd(int status) {
  if (!WIFSIGNALED(status)) return "exited with status " + std::to_string(WEXITSTATUS(status));
  const std::map<int, const char*> names = {{SIGABRT, "SIGABRT"}, {SIGBUS, "SIGBUS"},
                                            {SIGFPE, "SIGFPE"},   {SIGILL, "SIGILL"},
                                            {SIGKILL, "SIGKILL"}, {SIGSEGV, "SIGSEGV"}};
  const int signal = WTERMSIG(status);
  return "died of " +
         (names.count(signal) > 0 ? names.at(signal) : "signal " + std::to_string(signal));
}

}  // namespace internal

// Answers each request until the input ends, and returns the status for `main`.
//
// A child process does the work, so that its crash is told apart from a lost connection. So start
// the runtime's threads, and open its devices, in `load` and not before.
inline int Serve(const Load& load, const Options& options = {}) {
  using namespace internal;
  std::fflush(stdout);
  std::FILE* replies = fdopen(dup(STDOUT_FILENO), "wb");
  // From here on, whatever the runtime prints cannot land inside a message.
  dup2(STDERR_FILENO, STDOUT_FILENO);
  void* shared = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (replies == nullptr || shared == MAP_FAILED) return EXIT_FAILURE;
  volatile bool& owes_reply = *static_cast<bool*>(shared);
  Send(replies, {R"("protocol":1,"keeps_models":true,"reports_crashes":true,"version":)" +
                     Quoted(options.version) + R"(,"passes":[)" + Joined(options.passes, Quoted) +
                     R"(],"low_bit":)" + (options.low_bit ? "true" : "false"),
                 {}});
  while (true) {
    std::array<int, 2> alive = {};
    const pid_t child = pipe2(alive.data(), O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0) return EXIT_FAILURE;
    if (child == 0) return AnswerAll(load, replies, owes_reply);
    close(alive[1]);
    const int status = AwaitChild(child, alive[0], replies);
    close(alive[0]);
    // Half a message may be on its way, so Lockstep must start afresh.
    if (!owes_reply) return status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
    owes_reply = false;
    Send(replies, {R"("crashed":)" + Quoted(DescribeEnd(status)), {}});
  }
}

}  // namespace lockstep_adapter
// NOLINTEND(readability-container-contains)
// NOLINTEND(modernize-use-ranges, modernize-use-starts-ends-with, modernize-use-std-print)
