#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <new>
#include <optional>
#include <system_error>
#include <utility>

#include "harness/targets/adapter_protocol.h"
#include "harness/targets/foreign_targets.h"
#include "harness/process/child_process.h"
#include "reports/model/text.h"

namespace lockstep {
namespace {

constexpr size_t kBannerKept = 4096;
// An adapter that is silent for so long may never greet, and its banner may say why.
constexpr int kBannerHeldMs = 10'000;

void Print(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

// One life of the adapter. The supervisor's time limit ends any wait for it.
class AdapterProcess {
 public:
  explicit AdapterProcess(const Command& command) {
    std::array<int, 2> ends = {};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot start an adapter");
    }
    socket_.Reset(ends[0]);
    const Descriptor its_end(ends[1]);
    id_ = StartCommand(command, its_end.get());
  }
  AdapterProcess(const AdapterProcess&) = delete;
  AdapterProcess& operator=(const AdapterProcess&) = delete;
  ~AdapterProcess() { End(SIGKILL); }

  adapter::Decoder& decoder() { return decoder_; }

  // What came ahead of the greeting, if no request has followed. It is kept apart from the standard
  // error, whose last line it would otherwise race for.
  const std::string& banner() const { return banner_; }

  // It goes out while the reply is awaited, since an adapter may print before it reads.
  void Post(Bytes request) {
    request_ = std::move(request);
    unsent_ = request_;
    banner_.clear();
  }

  // Returns its wait status.
  int End(int signal) {
    if (id_ == 0) return 0;
    kill(id_, signal);
    return WaitForCommand(std::exchange(id_, 0));
  }

 private:
  size_t Read(std::span<char> buffer) {
    pollfd readable = {socket_.get(), POLLIN};
    if (!banner_.empty() && poll(&readable, 1, kBannerHeldMs) == 0) {
      Print(std::exchange(banner_, {}));
    }
    while (!unsent_.empty()) {
      pollfd watched = {socket_.get(), POLLIN | POLLOUT};
      poll(&watched, 1, -1);
      if (watched.revents != POLLOUT) break;
      const ssize_t sent =
          send(socket_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
      unsent_ = unsent_.subspan(std::max<ssize_t>(sent, 0));
    }
    return std::max<ssize_t>(read(socket_.get(), buffer.data(), buffer.size()), 0);
  }

  void TakeStray(std::string_view text) {
    if (request_.empty()) {
      banner_ = Ends(banner_.append(text), kBannerKept);
    } else {
      Print(text);
    }
  }

  Descriptor socket_;
  pid_t id_ = 0;
  Bytes request_;
  ByteView unsent_;
  std::string banner_;
  adapter::Decoder decoder_{[this](std::span<char> buffer) { return Read(buffer); },
                            [this](std::string_view text) { TakeStray(text); }};
};

// Some formats demand an input. If a graph on constants could not run, a fault in it would be
// reduced with some other node beside it, and would get an id for each.
class RunWithSpareInput : public Executable {
 public:
  RunWithSpareInput(FileTarget& target, const Graph& graph, const PrepareOptions& options) {
    GraphBuilder builder;
    const ValueId spare = builder.AddInput(spare_.type());
    std::vector<ValueId> outputs = builder.Inline(graph, {});
    // A runtime that is driven by data may wait for ever if no node takes an input.
    outputs.push_back(spare);
    padded_ = std::move(builder).Build(std::move(outputs));
    run_ = target.Prepare(padded_, options);
  }

  std::vector<Tensor> Run(std::span<const Tensor> /*inputs*/) override {
    std::vector<Tensor> outputs = run_->Run({&spare_, 1});
    if (!outputs.empty()) outputs.pop_back();
    return outputs;
  }

  std::vector<std::string> ForeignOperators() const override { return run_->ForeignOperators(); }

 private:
  Tensor spare_{TensorType{DType::kF32, {1}}};
  Graph padded_;
  std::unique_ptr<Executable> run_;
};

class AdapterTarget : public FileTarget {
 public:
  AdapterTarget(Command command, const Format& format)
      : FileTarget(format), command_(std::move(command)), greeting_(Start()) {}

  TargetInfo Describe() const override {
    TargetInfo info = FileTarget::Describe();
    info.version = greeting_.version;
    for (const std::string& pass : greeting_.passes) info.passes.push_back({pass});
    return info;
  }

  std::unique_ptr<Executable> Prepare(const Graph& graph, const PrepareOptions& options) override {
    try {
      return FileTarget::Prepare(graph, options);
    } catch (const Unsupported&) {
      if (!graph.inputs().empty()) throw;
      return std::make_unique<RunWithSpareInput>(*this, graph, options);
    }
  }

  std::vector<Tensor> RunFile(ByteView file, std::span<const Tensor> inputs,
                              const PrepareOptions& options) override {
    using enum adapter::Reply::Kind;
    if (!process_) Start();
    process_->Post(adapter::EncodeRequest(file, inputs, options));
    adapter::Reply reply = Take(&adapter::Decoder::TakeReply);
    if (reply.kind == kCrashed) throw TargetBroken(reply.text);
    if (reply.kind == kOutOfMemory) throw std::bad_alloc();
    if (reply.kind == kUnsupported) throw Unsupported(reply.text);
    if (reply.kind == kRefused) throw std::runtime_error(reply.text);
    if (options.stopwatch) options.stopwatch->timing = std::move(reply.timing);
    return std::move(reply.outputs);
  }

 private:
  adapter::Greeting Start() {
    process_.emplace(command_);
    return Take(&adapter::Decoder::TakeGreeting);
  }

  template <class Message>
  Message Take(Message (adapter::Decoder::*take)()) {
    std::string cause;
    try {
      return (process_->decoder().*take)();
    } catch (const adapter::StreamEnded&) {
      cause = EndOfProcess(process_->End(/*signal=*/0));
    } catch (const Error& error) {
      cause = std::format("broke the protocol: {}", error.what());
    }
    if (const std::string last = LastLine(process_->banner()); !last.empty()) {
      cause += std::format(" after printing {:?}", last);
    }
    process_.reset();
    throw TargetBroken("its adapter " + cause);
  }

  Command command_;
  std::optional<AdapterProcess> process_;
  adapter::Greeting greeting_;
};

}  // namespace

std::unique_ptr<FileTarget> CreateAdapterTarget(Command command, const Format& format) {
  return std::make_unique<AdapterTarget>(std::move(command), format);
}

}  // namespace lockstep
