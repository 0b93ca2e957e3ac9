#include "harness/runner/runner.h"

#include <algorithm>
#include <ranges>
#include <thread>

#include "reports/model/text.h"

namespace lockstep {
namespace {

using Clock = std::chrono::steady_clock;

// Loading LibTorch from a cold network file system is slow.
constexpr Seconds kStartLimit{120};
// After this many kills or lost connections in a row, the cause is taken to be the case and not
// someone outside.
constexpr int kMostKills = 8;
// For how long a connection that was lost may stay down, and how often it is tried meanwhile.
constexpr Seconds kReconnectLimit{300};
constexpr auto kReconnectPause = std::chrono::seconds(1);
// Enough that a refusal by chance does not end a campaign.
constexpr int kMostRestarts = 4;

// Enough that a fault which shows half of the time is seldom taken for a steady one.
constexpr int kReruns = 12;
constexpr int kCostlyReruns = 3;
// How many runs a flaky fault is given to recur.
constexpr int kFlakyRuns = 24;
constexpr int kRunsBeforeFixed = 192;

// The short limit is this many times the mean time of a run, and no less than the floor.
constexpr double kShortLimitInRuns = 30;
constexpr Seconds kShortLimitFloor{0.03};
constexpr double kShortLimitGrowth = 10;
constexpr Seconds kExpectedHang{2};

// Whether it fails within `most` runs. After `least`, it gives up once `time` has passed.
bool FailsWithin(const Runner::Trial& fails, int least, int most, Seconds time) {
  const auto deadline = Clock::now() + time;
  for (int run = 0; run < most && (run < least || Clock::now() < deadline); ++run) {
    if (fails()) return true;
  }
  return false;
}

std::optional<RunFailure> UndeclaredNodes(const Support& support, const Graph& graph) {
  RunFailure failure = {RunFailure::Kind::kUnsupported};
  for (const auto& [id, node] : std::views::enumerate(graph.nodes())) {
    if (support.Covers(graph, node)) continue;
    failure.refused_nodes[id] = StrFormat("has no {} for {}", node.op, graph.DTypeOf(node));
  }
  if (failure.refused_nodes.empty()) return std::nullopt;
  failure.message = failure.refused_nodes.begin()->second;
  return failure;
}

}  // namespace

int64_t TotalElements(const Graph& graph) {
  int64_t total = 0;
  for (const Value& value : graph.values()) total += value.type.element_count();
  return total;
}

RunResult WithOutputsCounted(RunResult run, size_t expected) {
  for (size_t step = 0; run && step < run->steps.size(); ++step) {
    const size_t count = run->steps[step].size();
    if (count == expected) continue;
    return std::unexpected(
        RunFailure{.kind = RunFailure::Kind::kWrongOutputCount,
                   .message = StrFormat("gave {} outputs where {} are expected", count, expected),
                   .steps_done = step});
  }
  return run;
}

Runner::Runner(std::string target, RunLimits limits)
    : target_(std::move(target)),
      limits_(limits),
      worker_(target_, limits.memory_mib),
      info_(Start()) {}

TargetInfo Runner::Start() {
  const auto deadline = Clock::now() + kReconnectLimit;
  for (int kills = 1;; ++kills) {
    std::expected<TargetInfo, RunFailure> info = worker_.Start(kStartLimit);
    has_started_ |= info.has_value();
    if (info) return *std::move(info);
    if (info.error().killed && kills < kMostKills) continue;
    // At the first start, a wrong address is likelier than a connection that will come back.
    if (info.error().disconnected && has_started_ && Clock::now() < deadline) {
      std::this_thread::sleep_for(kReconnectPause);
      continue;
    }
    const std::string last = LastLine(info.error().output);
    throw TargetUnavailable(StrFormat("target {:?} cannot start: {}{}", target_,
                                      info.error().message, last.empty() ? "" : ": " + last));
  }
}

Spelling Runner::DescribedSpellings() const {
  return info_.format.empty() ? Spelling() : Spelling::All() - info_.unknown_spellings;
}

void Runner::BeginCase(const UserModel* model) {
  user_model_ = model;
  work_left_.reset();
  confirms_hang_ = false;
  refusals_.nodes.clear();
  case_has_hung_ = false;
  short_limit_factor_ = 1;
}

bool Runner::SendsUserFile(const Graph& graph) const {
  return user_model_ != nullptr && !user_model_->file().empty() &&
         user_model_->format() == info_.format && user_model_->graph() == graph;
}

bool Runner::SendsNativeFile(const Graph& graph) const {
  return graph.native_file() && graph.native_file()->format == info_.format;
}

bool Runner::TakesSteps(const Case& test_case) const {
  const bool resizes = info_.format.empty() || UsedSpellings().contains(Respelling::kOpenShapes);
  return info_.takes_models && !info_.loads_for_each_run &&
         (resizes || !HasSeveralSizes(test_case));
}

// NOLINTNEXTLINE(misc-no-recursion): to explain a refusal of steps, it runs one alone.
RunResult Runner::Run(const Case& test_case, const RunOptions& options) {
  if (!test_case.sequence.empty() && !TakesSteps(test_case)) {
    return std::unexpected(RunFailure{RunFailure::Kind::kUnsupported, "it takes no such steps"});
  }
  RunResult run = Run(test_case, StepsOf(test_case), options);
  if (run) run->earlier = test_case.sequence.before.size();
  return run;
}

// NOLINTNEXTLINE(misc-no-recursion): as above.
RunResult Runner::Run(const Case& test_case, const Steps& steps, const RunOptions& options) {
  if (auto failure = UndeclaredNodes(info_.support, test_case.graph)) {
    return std::unexpected(*std::move(failure));
  }
  RunResult run;
  // The second try is for the process that has replaced a degraded one.
  for (int tries = 0; tries < 2; ++tries) {
    const Seconds limit = options.expects_hang ? std::min(Limit(), kExpectedHang) : Limit();
    run = Submit(test_case, steps, options, limit);
    if (options.retry_timeout && FailedAs(run, RunFailure::Kind::kTimedOut)) {
      const bool had_hung = limit < limits_.timeout;
      run = Submit(test_case, steps, options, limit);
      case_has_hung_ = had_hung || FailedAs(run, RunFailure::Kind::kTimedOut);
    }
    if (info_.probed && IsRefusal(run) && !test_case.sequence.empty()) {
      ExplainRefusalOfSteps(*this, test_case, refusals_, run.error());
      break;
    }
    // If the model has run once, a later refusal cannot be due to a missing kernel.
    const bool may_lack_it = info_.probed || SendsNativeFile(test_case.graph);
    if (!may_lack_it || !IsRefusal(run) || run.error().steps_done > 0) break;
    ExplainRefusal(*this, test_case, refusals_, run.error());
    if (!RestartIfDegraded()) break;
    refusals_ = {};
  }
  return WithOutputsCounted(std::move(run), test_case.graph.outputs().size());
}

RunResult Runner::RunUserModel(const Case& test_case, const Steps& steps, const RunOptions& options,
                               std::span<const FileSplice> splices) {
  if (auto failure = UndeclaredNodes(info_.support, test_case.graph)) {
    return std::unexpected(*std::move(failure));
  }
  const auto submit = [&] { return Submit(test_case, steps, options, limits_.timeout, splices); };
  RunResult run = submit();
  if (FailedAs(run, RunFailure::Kind::kTimedOut)) run = submit();
  has_confirmed_hang_ |= FailedAs(run, RunFailure::Kind::kTimedOut);
  return run;
}

RunResult Runner::Attempt(const Case& test_case, const RunOptions& options) {
  if (auto failure = UndeclaredNodes(info_.support, test_case.graph)) {
    return std::unexpected(*std::move(failure));
  }
  return Submit(test_case, StepsOf(test_case), options, Limit());
}

std::optional<RunFailure> Runner::RefusalOf(const Case& test_case, const RunOptions& options) {
  RunResult run = Attempt(test_case, options);
  // A short limit on a busy machine, or a crash from earlier damage, says nothing of this case.
  if (!run && !IsRefusal(run)) {
    run = Submit(test_case, StepsOf(test_case), options, std::max(Limit(), Seconds(1)));
  }
  return IsRefusal(run) ? std::optional(std::move(run.error())) : std::nullopt;
}

RunResult Runner::Execute(const Case& test_case, Stopwatch* stopwatch) {
  // A target that gets the user's file need not support the operators that our reader turned it
  // into.
  if (auto failure = UndeclaredNodes(info_.support, test_case.graph);
      failure && !(info_.needs_only_file && SendsUserFile(test_case.graph))) {
    return std::unexpected(*std::move(failure));
  }
  return Submit(
      test_case, StepsOf(test_case),
      PrepareOptions{.stopwatch = stopwatch, .threads = stopwatch ? stopwatch->threads : 1},
      limits_.timeout + (stopwatch ? stopwatch->duration : Seconds()));
}

bool Runner::FailsEveryTime(const Trial& fails, bool costs_process) {
  worker_.Retire();
  const int reruns = costs_process ? kCostlyReruns : kReruns;
  return !FailsWithin(std::not_fn(fails), reruns, reruns, {});
}

bool Runner::FailsSometimes(const Trial& fails) {
  return FailsWithin(fails, kFlakyRuns, kFlakyRuns, {});
}

bool Runner::FailsEver(const Trial& fails) const {
  return FailsWithin(fails, kFlakyRuns, kRunsBeforeFixed, limits_.timeout);
}

// A hang may be intermittent. Runs that finish are cheap, so they are repeated for up to one
// timeout.
bool Runner::ConfirmHang(const Trial& hangs) {
  confirms_hang_ = true;
  const bool confirmed = FailsWithin(hangs, 1, kFlakyRuns, limits_.timeout);
  confirms_hang_ = false;
  has_confirmed_hang_ |= confirmed;
  if (!confirmed) short_limit_factor_ *= kShortLimitGrowth;
  return confirmed;
}

bool Runner::RestartIfDegraded() {
  if (!std::exchange(last_was_refused_, false) || !known_good_) return false;
  int restarts = 0;
  for (RunResult run; IsRefusal(run = Send(*known_good_, limits_.timeout)); ++restarts) {
    degradation_ = run.error().Reason();
    if (restarts == kMostRestarts) {
      throw TargetUnavailable(StrFormat("target {:?} now refuses a graph that it ran before: {}",
                                        target_, *degradation_));
    }
    worker_.Retire();
  }
  return restarts > 0;
}

Seconds Runner::Limit() const {
  if (confirms_hang_ || !(case_has_hung_ || has_confirmed_hang_)) return limits_.timeout;
  const Seconds mean = healthy_time_ / std::max<int64_t>(healthy_runs_, 1);
  return std::min(limits_.timeout,
                  short_limit_factor_ * std::max(kShortLimitFloor, kShortLimitInRuns * mean));
}

RunResult Runner::Send(const Request& request, Seconds limit) {
  for (int kills = 1;; ++kills) {
    if (!worker_.IsRunning()) Start();
    RunResult run = worker_.Run(request.message, request.steps, limit);
    const bool is_disconnected = !run && run.error().disconnected;
    if (is_disconnected) {
      ++lost_connections_;
      worker_.Retire();
    }
    if ((is_disconnected || (!run && run.error().killed)) && kills < kMostKills) continue;
    // It may have leaked its way to the limit.
    if (FailedAs(run, RunFailure::Kind::kOutOfMemory)) worker_.Retire();
    return run;
  }
}

RunResult Runner::Submit(const Case& test_case, const Steps& steps, const RunOptions& options,
                         Seconds limit, std::span<const FileSplice> splices) {
  return Submit(test_case, steps,
                PrepareOptions{.disabled_passes = options.disabled_passes,
                               .threads = options.threads,
                               .guard_memory = options.guard_memory,
                               .reload_optimized = options.reload_optimized},
                limit, splices);
}

RunResult Runner::Submit(const Case& test_case, const Steps& steps, PrepareOptions options,
                         Seconds limit, std::span<const FileSplice> splices) {
  if (work_left_) {
    *work_left_ -= TotalElements(test_case.graph);
    if (*work_left_ < 0) throw WorkLimitReached();
  }
  options.spelling = test_case.spelling;
  if (SendsUserFile(test_case.graph)) {
    options.original_file = user_model_->file();
    options.original_folder = user_model_->folder();
  }
  options.follows_fault = std::exchange(follows_fault_, false);
  Request request = {EncodeRunRequest(test_case, steps, options, user_model_, splices),
                     steps.size()};
  if (!worker_.IsRunning()) Start();
  const Clock::time_point start = Clock::now();
  ++runs_;
  RunResult run = Send(request, limit);

  last_was_refused_ = IsRefusal(run);
  case_has_hung_ |= FailedAs(run, RunFailure::Kind::kTimedOut);
  if (!run || options.stopwatch) return run;
  healthy_time_ += Clock::now() - start;
  ++healthy_runs_;
  // A request for a user's model is of no use once that model is gone.
  if (user_model_ != nullptr) return run;
  if (!known_good_ || request.message.size() < known_good_->message.size()) {
    known_good_ = std::move(request);
  }
  return run;
}

}  // namespace lockstep
