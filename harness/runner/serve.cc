#include "harness/runner/serve.h"

#include <fcntl.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <ranges>
#include <utility>

#include "harness/process/backtrace.h"
#include "harness/process/channel.h"
#include "harness/process/disconnected.h"
#include "harness/process/fork_server.h"
#include "harness/process/heap.h"
#include "harness/process/limits.h"
#include "harness/runner/messages.h"
#include "reference/converters/common/legalize.h"
#include "reference/evaluation/specialize.h"
#include "specs/io/lsir.h"
#include "specs/ir/decompose.h"
#include "specs/ops/operand_types.h"

namespace lockstep {
namespace {

// What `answer` returns, or its exception as a reply.
Reply ReplyFrom(const std::function<Reply()>& answer) {
  using enum Reply::Status;
  try {
    return answer();
  } catch (const Unsupported& error) {
    return {kUnsupported, error.what()};
  } catch (const TargetBroken& error) {
    return {kBroken, error.what()};
  } catch (const Disconnected& error) {
    return {kDisconnected, error.what()};
  } catch (const std::bad_alloc&) {
    return {kOutOfMemory, "ran out of memory"};
  } catch (const std::exception& error) {
    return {kRejected, error.what()};
  }
}

Reply RunStep(Executable& executable, std::span<const Tensor> as_sent, Stopwatch* stopwatch) {
  const std::vector inputs(std::from_range, as_sent);
  Reply reply = {.outputs = executable.Run(inputs),
                 .overwritten_input = executable.OverwrittenInput(),
                 .coverage = {executable.ForeignOperators(), executable.Passes()}};
  const auto changed = std::ranges::mismatch(inputs, as_sent).in1;
  if (changed != inputs.end()) reply.overwritten_input = changed - inputs.begin();
  if (!stopwatch) return reply;
  if (stopwatch->timing.seconds.empty()) {
    stopwatch->Time([&] { executable.Run(inputs); });
    stopwatch->timing.from_outside = true;
  }
  reply.timing = stopwatch->timing;
  return reply;
}

// An edit of a case may leave steps that its graph does not take.
Model ModelFor(const RunRequest& request, std::span<const std::vector<Tensor>> steps) try {
  return ModelOf(request.graph, {std::from_range, steps}, request.state.value());
} catch (const Error& error) {
  throw Unsupported(error.what());
}

// Sends the replies to all steps but the last. That one is returned, and so sent only once the
// model is unloaded: a crash in unloading must count against this request, and not the next.
Reply LoadAndRun(Target& target, RunRequest& request, const std::function<void(Reply)>& send) {
  Stopwatch stopwatch = {.threads = request.options.threads};
  if (request.timed_seconds) {
    stopwatch.duration = std::chrono::duration<double>(*request.timed_seconds);
    stopwatch.StartLoading();
    request.options.stopwatch = &stopwatch;
  }
  std::vector steps(std::from_range, request.steps | std::views::transform(DecodeTensors));
  std::optional<Model> model;
  if (request.state) request.options.model = &model.emplace(ModelFor(request, steps));
  const std::unique_ptr<Executable> executable = target.Prepare(request.graph, request.options);
  for (size_t step = 0; step + 1 < steps.size(); ++step) {
    Reply reply = RunStep(*executable, steps[step], nullptr);
    if (model) FeedState(model->state, reply.outputs, steps[step + 1]);
    send(std::move(reply));
  }
  return RunStep(*executable, steps.back(), request.options.stopwatch);
}

Graph AsTakenBy(const TargetInfo& info, Graph graph) {
  if (!info.format.empty()) return graph;
  if (!info.takes_composites && HasComposite(graph)) {
    graph = WithoutComposites(graph);
    for (const Node& node : graph.nodes()) {
      if (info.support.Covers(graph, node) &&
          info.support.dtypes().contains(graph.TypeOf(node.results[0]).dtype)) {
        continue;
      }
      throw Unsupported(StrFormat("a decomposition has {} on {}", node.op, graph.DTypeOf(node)));
    }
  }
  if (info.takes_dynamic_range ||
      std::ranges::none_of(graph.nodes(), IsDynamicRange, &Node::attributes)) {
    return graph;
  }
  const auto accept = [](const auto&...) { return UnsupportedReason(); };
  return Legalize(graph, {.check_type = accept, .check_node = accept}, {});
}

TargetInfo DescribeNamed(const Target& target, std::string_view name) {
  TargetInfo info = target.Describe();
  if (!info.takes_low_bit) {
    info.support = info.support & Support::Of(OpSet::All(), kAllDTypes - kLowBit);
  }
  if (!info.takes_models) info.support = info.support & Support::Of(OpSet::All() - kDynamicOps);
  if (info.family.empty()) {
    info.family = FamilyOf(name);
    info.variant = name.substr(std::min(name.size(), info.family.size() + 1));
  }
  return info;
}

void Serve(const std::function<TargetEntry(std::string_view)>& find, std::string_view name) {
  const Channel channel(kWorkerSocket);
  TargetEntry entry;
  std::unique_ptr<Target> target;
  TargetInfo info;
  channel.Send(EncodeReply(ReplyFrom([&] {
    entry = find(name);
    target = entry.create();
    info = DescribeNamed(*target, name);
    return Reply{.info = info};
  })));
  if (!target) return;

  ForkServer fork_server;
  if (entry.forkable) {
    fork_server.ContinueInChild([&](int wait_status) {
      channel.Send(EncodeReply({.status = Reply::Status::kDied, .wait_status = wait_status}));
    });
  }
  const auto send = [&](const Reply& reply, bool more_to_come) {
    const Bytes message = EncodeReply(reply);
    fork_server.SetOwesReply(false);
    channel.Send(message);
    fork_server.SetOwesReply(more_to_come);
  };
  while (true) {
    const Bytes message = channel.Receive();
    fork_server.SetOwesReply(true);
    const auto answer = [&] {
      std::optional<RunRequest> request = DecodeRequest(message);
      if (!request) std::_Exit(EXIT_SUCCESS);
      if (request->shared.owner) KeepLargeFreedBlocks();
      request->graph = AsTakenBy(info, std::move(request->graph));
      return LoadAndRun(*target, *request, std::bind_back(send, true));
    };
    send(ReplyFrom(answer), false);
    TrimHeapNowAndThen();
  }
}

}  // namespace

void ServeIfWorker(int argc, char** argv,
                   const std::function<TargetEntry(std::string_view name)>& find) {
  if (argc != 4 || argv[1] != kWorkerFlag) return;
  fcntl(kWorkerSocket, F_SETFD, FD_CLOEXEC);
  ForbidCoreFiles();
  LockstepPrintBacktraceOnCrash();
  LimitMemory(std::strtoll(argv[3], nullptr, 10) << 20);
  // What a target prints just before it crashes must not be lost in a buffer.
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  try {
    Serve(find, argv[2]);
  } catch (const ChannelBroken&) {
    std::exit(EXIT_SUCCESS);
  }
  std::exit(EXIT_FAILURE);
}

}  // namespace lockstep
