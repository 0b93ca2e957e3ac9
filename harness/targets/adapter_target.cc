#include <cstdlib>
#include <deque>
#include <new>
#include <optional>
#include <utility>

#include "harness/process/heap.h"
#include "harness/targets/adapter_process.h"
#include "harness/targets/foreign_targets.h"
#include "harness/targets/installation.h"

namespace lockstep {
namespace {

// The model goes with the first run's inputs, and again with each run's unless the adapter keeps
// it.
class AdapterRun : public Executable {
 public:
  AdapterRun(AdapterProcess& process, bool can_keep, ByteView file, PrepareOptions options)
      : process_(process), can_keep_(can_keep), file_(file), options_(std::move(options)) {}

  std::vector<Tensor> Run(std::span<const Tensor> inputs) override {
    using enum adapter::Reply::Kind;
    const std::optional<size_t> model_size = is_kept_ ? std::nullopt : std::optional(file_.size());
    is_kept_ = can_keep_ && ++runs_ < options_.runs;
    const std::string header = adapter::EncodeRequestHeader(model_size, is_kept_, inputs, options_);
    std::deque request = {std::as_bytes(std::span(header)), file_.first(model_size.value_or(0))};
    for (const Tensor& input : inputs) request.push_back(input.bytes());
    adapter::Reply reply = process_.Ask(std::move(request));
    if (reply.kind == kCrashed) throw TargetBroken(reply.text);
    if (reply.kind == kOutOfMemory) throw std::bad_alloc();
    if (reply.kind == kUnsupported) throw Unsupported(reply.text);
    if (reply.kind == kRefused) throw std::runtime_error(reply.text);
    if (options_.stopwatch) options_.stopwatch->timing = std::move(reply.timing);
    overwritten_input_ = reply.overwritten_input;
    for (const auto& [name, changed] : reply.passes) passes_[name] |= changed;
    return std::move(reply.outputs);
  }

  PassResults Passes() const override { return passes_; }
  std::optional<size_t> OverwrittenInput() const override { return overwritten_input_; }

 private:
  AdapterProcess& process_;
  bool can_keep_;
  ByteView file_;
  PrepareOptions options_;
  int runs_ = 0;
  bool is_kept_ = false;
  std::optional<size_t> overwritten_input_;
  PassResults passes_;
};

// Without this, the reducer would have to keep an unrelated node beside a fault in constants, and
// the fault would get an id for each such node.
class RunWithSpareInput : public Executable {
 public:
  RunWithSpareInput(FileTarget& target, const Graph& graph, const PrepareOptions& options)
      : padded_(WithSpareInput(graph)), run_(target.Prepare(padded_, options)) {}

  std::vector<Tensor> Run(std::span<const Tensor> /*inputs*/) override {
    std::vector<Tensor> outputs =
        run_->Run(std::array{Tensor(padded_.TypeOf(padded_.inputs().front()))});
    if (!outputs.empty()) outputs.pop_back();
    return outputs;
  }

  std::vector<std::string> ForeignOperators() const override { return run_->ForeignOperators(); }
  PassResults Passes() const override { return run_->Passes(); }

 private:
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
    info.takes_low_bit = greeting_.low_bit;
    info.loads_for_each_run = !greeting_.keeps_models;
    if (info.loads_for_each_run) {
      info.notes.emplace_back(
          "Its adapter loads the model for each run, so nothing tests what a loaded model keeps "
          "from one run to the next.");
    }
    return info;
  }

  std::unique_ptr<Executable> Prepare(const Graph& graph, const PrepareOptions& options) override {
    try {
      return FileTarget::Prepare(graph, options);
    } catch (const Unsupported&) {
      if (!graph.inputs().empty() || options.model != nullptr) throw;
      return std::make_unique<RunWithSpareInput>(*this, graph, options);
    }
  }

  std::unique_ptr<Executable> LoadFile(ByteView file, const PrepareOptions& options) override {
    if (!process_ || process_->IsBroken()) {
      Start();
    } else if (options.follows_fault && greeting_.restarts) {
      const std::string request = adapter::EncodeRestartRequest();
      process_->Ask({std::as_bytes(std::span(request))});
    }
    // It is the adapter that needs the memory now, and not this process.
    if (!options.original_file.empty()) TrimHeap();
    return std::make_unique<AdapterRun>(*process_, greeting_.keeps_models, file, options);
  }

 private:
  adapter::Greeting Start() { return process_.emplace(command_).AwaitGreeting(); }

  Command command_;
  std::optional<AdapterProcess> process_;
  adapter::Greeting greeting_;
};

}  // namespace

std::unique_ptr<FileTarget> CreateAdapterTarget(Command command, const Format& format) {
  setenv("LOCKSTEP_BACKTRACE", (InstallPrefix() / "lib/liblockstep_backtrace.so").c_str(),
         /*overwrite=*/1);
  return std::make_unique<AdapterTarget>(std::move(command), format);
}

}  // namespace lockstep
