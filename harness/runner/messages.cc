#include "harness/runner/messages.h"

namespace lockstep {

void PutTargetInfo(Message& message, const TargetInfo& info) {
  message.PutText(info.version);
  message.Put(info.support);
  message.PutTexts(info.notes);
  message.Put(info.eager);
  message.PutText(info.format);
  message.Put(info.probed);
  message.PutText(info.family);
  message.Put(info.unknown_spellings);
  message.Put(info.passes.size());
  for (const PassInfo& pass : info.passes) {
    message.PutText(pass.name);
    message.Put(pass.concerns_operators);
  }
  message.Put(info.contract.relaxations.size());
  for (const Relaxation& relaxation : info.contract.relaxations) {
    message.Put(relaxation.kind);
    message.Put(relaxation.ops);
    message.Put(relaxation.dtypes);
    message.Put(relaxation.amount);
    message.PutText(relaxation.reason);
  }
}

TargetInfo TakeTargetInfo(Message& message) {
  TargetInfo info;
  info.version = message.TakeText();
  info.support = message.Take<Support>();
  info.notes = message.TakeTexts();
  info.eager = message.Take<bool>();
  info.format = message.TakeText();
  info.probed = message.Take<bool>();
  info.family = message.TakeText();
  info.unknown_spellings = message.Take<Spelling>();
  for (auto left = message.Take<size_t>(); left > 0; --left) {
    info.passes.push_back({message.TakeText(), message.Take<bool>()});
  }
  for (auto left = message.Take<size_t>(); left > 0; --left) {
    info.contract.relaxations.push_back({message.Take<Relaxation::Kind>(), message.Take<OpSet>(),
                                         message.Take<DTypeSet>(), message.Take<double>(),
                                         message.TakeText()});
  }
  return info;
}

void PutTiming(Message& message, const Timing& timing) {
  message.Put(timing.peak_bytes);
  message.Put(timing.from_outside);
  message.Put(timing.seconds.size());
  for (double seconds : timing.seconds) message.Put(seconds);
  message.Put(timing.profile.size());
  for (const auto& [name, detail, seconds] : timing.profile) {
    message.PutText(name);
    message.PutText(detail);
    message.Put(seconds);
  }
}

Timing TakeTiming(Message& message) {
  Timing timing = {.peak_bytes = message.Take<int64_t>(), .from_outside = message.Take<bool>()};
  for (auto left = message.Take<size_t>(); left > 0; --left)
    timing.seconds.push_back(message.Take<double>());
  for (auto left = message.Take<size_t>(); left > 0; --left)
    timing.profile.push_back({message.TakeText(), message.TakeText(), message.Take<double>()});
  return timing;
}

}  // namespace lockstep
