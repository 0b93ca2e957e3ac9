// Turns the text of flags into settings. Each error names the flag and what it takes.
#pragma once

#include <cstdint>
#include <string_view>

#include "harness/campaign/job.h"
#include "harness/cli/commands.h"
#include "harness/formats/loaded_case.h"

namespace lockstep::cli {

uint64_t ParseSeed(std::string_view text);

// A decimal number from 1 to `most`.
int64_t ParseCount(std::string_view flag, std::string_view text, int64_t most);

// "90", "90s", "10m", "1.5h" or "2d".
Seconds ParseDuration(std::string_view flag, std::string_view text);

// "I/N".
Shard ParseShard(std::string_view text);
std::pair<OpSet, DTypeSet> ParsePair(std::string_view text);

InputChoice ParseInputFlags(const InputFlags& flags);

// The flags that were given, on top of `settings`.
JobSettings ApplyTargetFlags(const TargetFlags& flags, const TargetRegistry& registry,
                             JobSettings settings = {{"simd"}});

// The same for a campaign, which also has --against.
JobSettings ApplyCampaignFlags(const CampaignFlags& flags, const TargetRegistry& registry,
                               JobSettings settings = {{"simd"}});

}  // namespace lockstep::cli
