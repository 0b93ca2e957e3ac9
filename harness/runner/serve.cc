#include "harness/runner/serve.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <utility>

#include "harness/process/heap.h"
#include "harness/runner/messages.h"
#include "harness/process/fork_server.h"
#include "specs/lsir.h"

namespace lockstep {
namespace {

void ConfineThisProcess([[maybe_unused]] rlim_t memory_mib) {
  // A worker that hangs never sees its socket close. Should the supervisor have died already, the
  // first message fails instead.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  fcntl(kWorkerSocket, F_SETFD, FD_CLOEXEC);
  const rlimit no_core_files = {0, 0};
  setrlimit(RLIMIT_CORE, &no_core_files);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)  // They map terabytes.
  const rlimit memory = {memory_mib << 20, memory_mib << 20};
  setrlimit(RLIMIT_DATA, &memory);
#endif
  // What a target prints just before it crashes must not die in a buffer.
  std::setvbuf(stdout, nullptr, _IONBF, 0);
}

// oneDNN, and PyTorch's wrapper of it, each keep the kernels of their last 1024 shapes. Random
// shapes do not recur, so those caches would only make a worker grow.
void DisableKernelCaches() {
  setenv("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "0", /*overwrite=*/0);
  setenv("LRU_CACHE_CAPACITY", "1", /*overwrite=*/0);
}

Message Refusal(Status status, std::string_view text) {
  Message reply;
  reply.Put(status);
  reply.PutText(text);
  return reply;
}

// Lets `answer` complete a reply, and turns its exceptions into one.
Message Reply(auto answer) {
  try {
    Message reply;
    reply.Put(Status::kDone);
    answer(reply);
    return reply;
  } catch (const Unsupported& error) {
    return Refusal(Status::kUnsupported, error.what());
  } catch (const TargetBroken& error) {
    return Refusal(Status::kBroken, error.what());
  } catch (const std::bad_alloc&) {
    return Refusal(Status::kOutOfMemory, "ran out of memory");
  } catch (const std::exception& error) {
    return Refusal(Status::kRefused, error.what());
  }
}

void Answer(Target& target, Message& request, Message& reply) {
  const Graph graph = DecodeGraph(request.TakeBytes());
  const std::vector<Tensor> inputs = DecodeTensors(request.TakeBytes());
  PrepareOptions options = {request.TakeTexts(), request.Take<Spelling>(), request.TakeBytes()};
  const auto order = request.Take<TimingOrder>();
  Stopwatch stopwatch = {order.duration, order.threads};
  if (order.threads > 0) {
    options.stopwatch = &stopwatch;
    stopwatch.StartLoading();
  }
  const std::unique_ptr<Executable> executable = target.Prepare(graph, options);
  reply.PutBytes(EncodeTensors(executable->Run(inputs)));
  reply.PutTexts(executable->ForeignOperators());
  if (!options.stopwatch) return;
  if (stopwatch.timing.seconds.empty()) {
    stopwatch.Time([&] { executable->Run(inputs); });
    stopwatch.timing.from_outside = true;
  }
  PutTiming(reply, stopwatch.timing);
}

void Serve(const TargetRegistry& registry, std::string_view name) {
  const Channel channel(kWorkerSocket, [](short events) {
    pollfd socket = {kWorkerSocket, events};
    poll(&socket, 1, -1);
  });
  TargetEntry entry;
  std::unique_ptr<Target> target;
  channel.Send(Reply([&](Message& reply) {
    entry = registry.Find(name);
    target = entry.create();
    TargetInfo info = target->Describe();
    if (info.family.empty()) info.family = FamilyOf(name);
    PutTargetInfo(reply, info);
  }));
  if (!target) return;
  Standby standby;
  if (entry.forkable) standby.ContinueInCopy(channel);
  while (true) {
    Message request = channel.Receive();
    standby.SetOwesReply(true);
    if (request.Take<Order>() == Order::kRetire) std::_Exit(EXIT_SUCCESS);
    Message outputs = Reply([&](Message& reply) { Answer(*target, request, reply); });
    standby.SetOwesReply(false);
    channel.Send(std::move(outputs));
    TrimHeapNowAndThen();
  }
}

}  // namespace

void ServeIfWorker(int argc, char** argv, const TargetRegistry& registry) {
  if (argc != 4 || argv[1] != kWorkerFlag) return;
  ConfineThisProcess(std::strtoull(argv[3], nullptr, 10));
  DisableKernelCaches();
  try {
    Serve(registry, argv[2]);
  } catch (const ChannelBroken&) {
    std::exit(EXIT_SUCCESS);
  }
  std::exit(EXIT_FAILURE);
}

}  // namespace lockstep
