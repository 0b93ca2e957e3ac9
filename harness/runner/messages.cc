#include "harness/runner/messages.h"

#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "harness/runner/spliced_file.h"
#include "specs/io/files.h"
#include "specs/io/lsir.h"
#include "worker_generated.h"

namespace lockstep {
namespace {

using flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;
using ByteList = flatbuffers::Vector<uint8_t>;

static_assert(kOpCount <= 256, "an operator is sent as one byte");

// Aligned, since most hold a FlatBuffer of their own.
Offset<ByteList> PutBytes(FlatBufferBuilder& out, std::span<const std::byte> bytes) {
  out.ForceVectorAlignment(bytes.size(), 1, alignof(std::max_align_t));
  return out.CreateVector(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
}

std::span<const std::byte> BytesIn(const ByteList& list) {
  return std::as_bytes(std::span(list.data(), list.size()));
}

Offset<ByteList> PutSet(FlatBufferBuilder& out, const auto& set) {
  const auto members = set.Members();
  return out.CreateVectorScalarCast<uint8_t>(members.data(), members.size());
}

template <class Enum, size_t kCount>
void TakeSet(const ByteList& list, EnumSet<Enum, kCount>& set) {
  set = {};
  for (uint8_t member : list) set.Insert(static_cast<Enum>(member));
}

template <class Table>
auto PutEach(FlatBufferBuilder& out, const auto& items, auto put) {
  std::vector<Offset<Table>> tables;
  tables.reserve(std::size(items));
  for (const auto& item : items) tables.push_back(put(item));
  return out.CreateVector(tables);
}

std::vector<std::string> TextsIn(const auto& list) {
  std::vector<std::string> texts;
  texts.reserve(list.size());
  for (const flatbuffers::String* text : list) texts.push_back(text->str());
  return texts;
}

Offset<wire::Tensors> PutTensors(FlatBufferBuilder& out, std::span<const Tensor> tensors) {
  return wire::CreateTensors(out, PutBytes(out, EncodeTensors(tensors)));
}

Offset<wire::TargetInfo> PutInfo(FlatBufferBuilder& out, const TargetInfo& info) {
  const auto put_dtypes = [&](Op op) {
    return wire::CreateDTypes(out, PutSet(out, info.support[op]));
  };
  const auto put_relaxation = [&](const Relaxation& each) {
    return wire::CreateRelaxation(out, std::to_underlying(each.kind), PutSet(out, each.ops),
                                  PutSet(out, each.dtypes), each.amount,
                                  out.CreateString(each.reason));
  };
  const auto put_pass = [&](const PassInfo& pass) {
    return wire::CreatePass(out, out.CreateString(pass.name), pass.concerns_operators);
  };
  return wire::CreateTargetInfo(
      out, out.CreateString(info.version),
      PutEach<wire::DTypes>(out, OpSet::All().Members(), put_dtypes),
      PutEach<wire::Relaxation>(out, info.contract.relaxations, put_relaxation),
      PutEach<wire::Pass>(out, info.passes, put_pass), out.CreateVectorOfStrings(info.notes),
      out.CreateString(info.format), out.CreateString(info.family), out.CreateString(info.variant),
      PutSet(out, info.unknown_spellings), PutSet(out, info.claimed_ops),
      PutSet(out, info.claimed_dtypes), info.eager, info.probed, info.deterministic,
      info.loads_for_each_run, info.needs_only_file, out.CreateVectorOfStrings(info.workarounds),
      info.takes_models);
}

TargetInfo TakeInfo(const wire::TargetInfo& sent) {
  TargetInfo info = {.version = sent.version()->str(),
                     .notes = TextsIn(*sent.notes()),
                     .eager = sent.eager(),
                     .format = sent.format()->str(),
                     .probed = sent.probed(),
                     .family = sent.family()->str(),
                     .variant = sent.variant()->str(),
                     .deterministic = sent.deterministic(),
                     .loads_for_each_run = sent.loads_for_each_run(),
                     .needs_only_file = sent.needs_only_file(),
                     .workarounds = TextsIn(*sent.workarounds()),
                     .takes_models = sent.takes_models()};
  TakeSet(*sent.unknown_spellings(), info.unknown_spellings);
  TakeSet(*sent.claimed_ops(), info.claimed_ops);
  TakeSet(*sent.claimed_dtypes(), info.claimed_dtypes);
  for (Op op : OpSet::All().Members()) {
    TakeSet(*sent.support()->Get(std::to_underlying(op))->members(), info.support[op]);
  }
  for (const wire::Relaxation* each : *sent.relaxations()) {
    Relaxation relaxation = {.kind = static_cast<Relaxation::Kind>(each->kind()),
                             .amount = each->amount(),
                             .reason = each->reason()->str()};
    TakeSet(*each->ops(), relaxation.ops);
    TakeSet(*each->dtypes(), relaxation.dtypes);
    info.contract.relaxations.push_back(std::move(relaxation));
  }
  for (const wire::Pass* pass : *sent.passes()) {
    info.passes.push_back({pass->name()->str(), pass->concerns_operators()});
  }
  return info;
}

Offset<wire::Timing> PutTiming(FlatBufferBuilder& out, const Timing& timing) {
  const auto put_step = [&](const OperatorTime& step) {
    return wire::CreateOperatorTime(out, out.CreateString(step.name), out.CreateString(step.detail),
                                    step.seconds);
  };
  return wire::CreateTiming(out, out.CreateVector(timing.seconds), timing.peak_bytes,
                            PutEach<wire::OperatorTime>(out, timing.profile, put_step),
                            timing.from_outside);
}

Timing TakeTiming(const wire::Timing& sent) {
  Timing timing = {.seconds = {sent.seconds()->begin(), sent.seconds()->end()},
                   .peak_bytes = sent.peak_bytes(),
                   .from_outside = sent.from_outside()};
  for (const wire::OperatorTime* step : *sent.profile()) {
    timing.profile.push_back({step->name()->str(), step->detail()->str(), step->seconds()});
  }
  return timing;
}

// A model is run many times, and mapping it takes time, so the last mapping is kept. A path may
// come to name another model.
SharedBytes MapModel(const std::string& path) {
  static ino_t last_file = 0;
  static SharedBytes last_mapping;
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0 || status.st_ino != last_file) last_mapping = MapFile(path);
  last_file = status.st_ino;
  return last_mapping;
}

Bytes FinishMessage(FlatBufferBuilder& out, auto root) {
  out.Finish(root);
  const auto* first = reinterpret_cast<const std::byte*>(out.GetBufferPointer());
  return {first, first + out.GetSize()};
}

}  // namespace

Bytes EncodeRunRequest(const Case& test_case, const Steps& steps, const PrepareOptions& options,
                       const UserModel* model, std::span<const FileSplice> splices) {
  FlatBufferBuilder out;
  // Steps on the same inputs share one table.
  std::vector<Offset<wire::Tensors>> tables;
  for (const std::span<const Tensor> inputs : steps) {
    const size_t first = std::ranges::find(steps, inputs.data(), std::ranges::data) - steps.begin();
    tables.push_back(first < tables.size() ? tables[first] : PutTensors(out, inputs));
  }
  const auto put_splice = [&](const FileSplice& splice) {
    return wire::CreateSplice(out, splice.offset, splice.removed, PutBytes(out, splice.inserted));
  };
  std::vector<uint64_t> state;
  for (const auto& [input, output] : test_case.sequence.state)
    state.insert(state.end(), {input, output});
  std::optional<double> timed_seconds;
  if (options.stopwatch) timed_seconds = options.stopwatch->duration.count();
  return FinishMessage(
      out,
      wire::CreateRequest(
          out, PutBytes(out, EncodeGraph(test_case.graph, model ? model->memory() : SharedBytes())),
          out.CreateVector(tables), out.CreateVectorOfStrings(options.disabled_passes),
          PutSet(out, options.spelling), model ? out.CreateString(model->path().native()) : 0,
          options.original_file.size(), options.threads, options.guard_memory, timed_seconds,
          PutEach<wire::Splice>(out, splices, put_splice),
          out.CreateString(options.original_folder),
          test_case.sequence.empty() ? 0 : out.CreateVector(state), options.reload_optimized,
          options.follows_fault));
}

Bytes EncodeExitRequest() {
  FlatBufferBuilder out;
  return FinishMessage(out, wire::CreateRequest(out));
}

std::optional<RunRequest> DecodeRequest(std::span<const std::byte> message) {
  const auto& sent = *flatbuffers::GetRoot<wire::Request>(message.data());
  if (!sent.graph()) return std::nullopt;
  const SharedBytes shared =
      sent.shared_memory() ? MapModel(sent.shared_memory()->str()) : SharedBytes();
  RunRequest request = {.shared = shared,
                        .graph = DecodeGraph(BytesIn(*sent.graph()), shared),
                        .options = {.disabled_passes = TextsIn(*sent.disabled_passes()),
                                    .original_file = shared.view.first(sent.file_size()),
                                    .threads = sent.threads(),
                                    .guard_memory = sent.guard_memory(),
                                    .runs = static_cast<int>(sent.steps()->size()),
                                    .original_folder = sent.folder()->str(),
                                    .reload_optimized = sent.reload_optimized(),
                                    .follows_fault = sent.follows_fault()},
                        .timed_seconds = sent.timed_seconds()};
  std::vector<FileSplice> splices;
  for (const wire::Splice* splice : *sent.splices()) {
    splices.push_back(
        {splice->offset(), splice->removed(), {std::from_range, BytesIn(*splice->inserted())}});
  }
  if (!splices.empty()) {
    request.spliced_file =
        MapSpliced(sent.shared_memory()->str(), request.options.original_file, splices);
    request.options.original_file = request.spliced_file.view;
  }
  if (sent.state()) request.state.emplace();
  for (uint32_t i = 0; i < flatbuffers::VectorLength(sent.state()); i += 2) {
    request.state->emplace_back(sent.state()->Get(i), sent.state()->Get(i + 1));
  }
  TakeSet(*sent.spelling(), request.options.spelling);
  for (const wire::Tensors* step : *sent.steps()) request.steps.push_back(BytesIn(*step->bytes()));
  return request;
}

Bytes EncodeReply(const Reply& reply) {
  FlatBufferBuilder out;
  const auto put_pass = [&](const PassResults::value_type& pass) {
    return wire::CreatePassResult(out, out.CreateString(pass.first), pass.second);
  };
  return FinishMessage(
      out, wire::CreateReply(out, std::to_underlying(reply.status), out.CreateString(reply.text),
                             reply.wait_status, reply.info ? PutInfo(out, *reply.info) : 0,
                             PutTensors(out, reply.outputs), reply.overwritten_input,
                             out.CreateVectorOfStrings(reply.coverage.foreign_operators),
                             reply.timing ? PutTiming(out, *reply.timing) : 0,
                             PutEach<wire::PassResult>(out, reply.coverage.passes, put_pass)));
}

Reply DecodeReply(std::span<const std::byte> message) {
  const auto* data = reinterpret_cast<const uint8_t*>(message.data());
  if (message.size() >= FLATBUFFERS_MAX_BUFFER_SIZE ||
      !flatbuffers::Verifier(data, message.size()).VerifyBuffer<wire::Reply>(nullptr)) {
    Fail("the reply is damaged");
  }
  const auto& sent = *flatbuffers::GetRoot<wire::Reply>(data);
  if (sent.status() > std::to_underlying(Reply::Status::kDied)) Fail("the reply has no status");
  Reply reply = {.status = static_cast<Reply::Status>(sent.status()),
                 .text = sent.text()->str(),
                 .wait_status = sent.wait_status(),
                 .overwritten_input = sent.overwritten_input(),
                 .coverage = {TextsIn(*sent.foreign_operators())}};
  for (const wire::PassResult* pass : *sent.passes())
    reply.coverage.passes[pass->name()->str()] = pass->changed_graph();
  if (sent.info()) reply.info = TakeInfo(*sent.info());
  if (sent.outputs()) reply.outputs = DecodeTensors(BytesIn(*sent.outputs()->bytes()));
  if (sent.timing()) reply.timing = TakeTiming(*sent.timing());
  return reply;
}

}  // namespace lockstep
