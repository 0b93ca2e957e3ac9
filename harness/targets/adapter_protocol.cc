#include "harness/targets/adapter_protocol.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "reports/model/json.h"

namespace lockstep::adapter {
namespace {

constexpr std::string_view kMarker = "#lockstep ";
constexpr size_t kMostStrayBytes = size_t{16} << 20;
// Under `bench` it lists the time of each run, and a small model runs a million times a second.
constexpr size_t kLongestHeader = size_t{256} << 20;

// By Reply::Kind.
constexpr auto kReplyKeys = std::to_array<std::string_view>(
    {"outputs", "refused", "unsupported", "crashed", "out_of_memory"});

TensorType DecodeType(const JsonInput& input) {
  TensorType type = {ParseDType(input["dtype"].Text())};
  for (const JsonInput& size : input["shape"].Items()) type.shape.push_back(size.Count());
  ValidateType(type);
  if (input["bytes"].Count() != type.byte_size()) {
    input["bytes"].Refuse(StrFormat("should be {} for {}", type.byte_size(), type));
  }
  return type;
}

}  // namespace

std::string EncodeRestartRequest() {
  return StrFormat("{}{}\n", kMarker, CompactText({{"restart", true}}));
}

std::string EncodeRequestHeader(std::optional<size_t> model_size, bool keep,
                                std::span<const Tensor> inputs, const PrepareOptions& options) {
  Json header = {{"inputs", Json::array()},
                 {"disabled_passes", options.disabled_passes},
                 {"threads", options.threads}};
  if (model_size) header["model"] = *model_size;
  if (keep) header["keep"] = true;
  if (options.reload_optimized) header["reload_optimized"] = true;
  if (const Stopwatch* stopwatch = options.stopwatch) {
    header["timing"] = {{"seconds", stopwatch->duration.count()}, {"threads", stopwatch->threads}};
  }
  for (const Tensor& input : inputs) {
    header["inputs"].push_back({{"dtype", ToString(input.dtype())},
                                {"shape", input.shape()},
                                {"bytes", input.bytes().size()}});
  }
  return StrFormat("{}{}\n", kMarker, CompactText(header));
}

void Decoder::ReadMore() {
  std::array<char, 1 << 16> chunk;
  const size_t size = read_(chunk);
  if (size == 0) throw StreamEnded();
  pending_.append(chunk.data(), size);
}

std::string Decoder::Take(size_t size) {
  while (pending_.size() < size) ReadMore();
  std::string taken = pending_.substr(0, size);
  pending_.erase(0, size);
  return taken;
}

void Decoder::SkipToMarker() {
  for (size_t skipped = 0; skipped <= kMostStrayBytes; ReadMore()) {
    const size_t marker = pending_.find(kMarker);
    // The end of what has come so far may be the start of a marker.
    const size_t near_end = pending_.size() - std::min(pending_.size(), kMarker.size());
    const size_t stray =
        std::min({marker, pending_.find(kMarker.front(), near_end), pending_.size()});
    stray_(Take(stray));
    if (marker == stray) return;
    skipped += stray;
  }
  Fail("it floods its output: {} MiB came without a message", kMostStrayBytes >> 20);
}

std::string Decoder::TakeHeader() {
  SkipToMarker();
  Take(kMarker.size());
  for (size_t searched = 0; pending_.find('\n', searched) == std::string::npos;) {
    if (pending_.size() > kLongestHeader) Fail("a message's first line has no end");
    searched = pending_.size();
    ReadMore();
  }
  return Take(pending_.find('\n') + 1);
}

Greeting Decoder::TakeGreeting() {
  const Json json = ParseJson(TakeHeader());
  const JsonInput header(json);
  if (const int64_t version = header["protocol"].Count(); version != kProtocolVersion) {
    Fail("it speaks protocol {}, and this Lockstep speaks {}", version, kProtocolVersion);
  }
  Greeting greeting = {header.Find("version").transform(&JsonInput::Text).value_or("")};
  if (const std::optional<JsonInput> passes = header.Find("passes")) {
    for (const JsonInput& pass : passes->Items()) greeting.passes.push_back(pass.Text());
  }
  greeting.keeps_models = header.Find("keeps_models").transform(&JsonInput::Flag).value_or(false);
  greeting.low_bit = header.Find("low_bit").transform(&JsonInput::Flag).value_or(false);
  greeting.reports_crashes =
      header.Find("reports_crashes").transform(&JsonInput::Flag).value_or(false);
  greeting.restarts = header.Find("restarts").transform(&JsonInput::Flag).value_or(false);
  return greeting;
}

Reply Decoder::TakeReply() {
  const Json json = ParseJson(TakeHeader());
  const JsonInput header(json);
  const auto* key = std::ranges::find_if(
      kReplyKeys, [&](std::string_view each) { return header.Find(each).has_value(); });
  if (key == kReplyKeys.end()) Fail("a reply has none of the keys {:n:s}", kReplyKeys);
  Reply reply = {static_cast<Reply::Kind>(key - kReplyKeys.begin())};
  if (reply.kind != Reply::Kind::kOutputs) {
    reply.text = header[*key].Text();
    return reply;
  }
  if (const std::optional<JsonInput> timing = header.Find("timing")) {
    for (const JsonInput& run : (*timing)["runs"].Items())
      reply.timing.seconds.push_back(run.Real());
    reply.timing.peak_bytes = timing->Find("peak_bytes").transform(&JsonInput::Count).value_or(0);
  }
  reply.overwritten_input = header.Find("overwritten_input").transform(&JsonInput::Count);
  if (const std::optional<JsonInput> passes = header.Find("passes")) {
    for (const std::string& name : passes->Keys()) reply.passes[name] = (*passes)[name].Flag();
  }
  for (const JsonInput& output : header[*key].Items()) {
    TensorType type = DecodeType(output);
    const std::string bytes = Take(type.byte_size());
    reply.outputs.emplace_back(std::move(type), std::as_bytes(std::span(bytes)));
  }
  return reply;
}

}  // namespace lockstep::adapter
