#pragma once

#include <span>
#include <string>

#include "reports/model/report.h"

namespace lockstep {

struct ShardReport {
  // Names the shard in errors.
  std::string path;
  Report report;
};

// The report that one run of all the shards' cases would give, whatever their order here. It is
// complete if they all are, and has the first shard's environment and the longest wall time.
// Throws one Error that names every missing, repeated and mismatched shard.
Report Merge(std::span<const ShardReport> shards);

}  // namespace lockstep
