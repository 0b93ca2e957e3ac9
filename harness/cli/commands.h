// The commands, after their flags have been parsed. Each returns its exit status or throws.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "harness/api/registry.h"

namespace lockstep::cli {

inline constexpr int kExitBadInput = 2;

inline constexpr int64_t kDefaultCases = 3000;

struct ReportFlags {
  std::filesystem::path out;
  std::optional<std::filesystem::path> baseline;
  bool update_baseline = false;
  bool no_shipped_baseline = false;
};

// A flag that is left out takes its default, or on --resume its earlier value.
struct TargetFlags {
  std::vector<std::string> targets;
  std::optional<std::string> timeout;
  std::optional<int64_t> memory_mib;
};

struct CampaignFlags {
  ReportFlags report;
  TargetFlags targets;
  std::optional<int> jobs;
  std::optional<std::string> against;
};

struct SelectionFlags {
  std::vector<std::string> ops;
  std::vector<std::string> dtypes;
  std::optional<std::string> pair;
};

// For the campaigns that make their own cases.
struct GeneratedFlags {
  CampaignFlags campaign;
  SelectionFlags selection;
  std::optional<std::string> time;
  std::optional<std::string> shard;
  bool resume = false;
};

struct FuzzFlags {
  GeneratedFlags generated;
  std::optional<std::string> seed;
  std::optional<int64_t> cases;
  std::optional<int64_t> nodes;
  std::vector<std::string> from;
  std::vector<std::string> native;
  std::vector<std::string> shapes;
};

struct InputFlags {
  std::vector<std::filesystem::path> files;
  std::vector<std::string> shapes;
  std::string signature;
};

struct CheckFlags {
  CampaignFlags campaign;
  std::vector<std::filesystem::path> paths;
  InputFlags inputs;
  std::vector<std::string> feeds;
};

struct MergeFlags {
  ReportFlags report;
  std::vector<std::filesystem::path> folders;
};

struct ExecFlags {
  TargetFlags targets;
  std::filesystem::path model;
  InputFlags inputs;
  std::filesystem::path out;
};

struct BenchFlags {
  TargetFlags targets;
  std::filesystem::path model;
  InputFlags inputs;
  std::string time = "2s";
  int threads = 1;
  std::optional<std::filesystem::path> out;
};

struct ConvertFlags {
  std::filesystem::path from;
  std::filesystem::path to;
  InputFlags inputs;
  bool narrow = false;
};

struct DiffFlags {
  std::filesystem::path original;
  std::filesystem::path converted;
  InputFlags inputs;
  TargetFlags targets;
  std::optional<double> min_sqnr;
  std::filesystem::path out;
};

int Fuzz(const FuzzFlags& flags, const TargetRegistry& registry);
int Conform(const GeneratedFlags& flags, const TargetRegistry& registry);
int Check(const CheckFlags& flags, const TargetRegistry& registry);
int Diff(const DiffFlags& flags, const TargetRegistry& registry);
int MergeShards(const MergeFlags& flags, const TargetRegistry& registry);
int Exec(const ExecFlags& flags, const TargetRegistry& registry);
int Bench(const BenchFlags& flags, const TargetRegistry& registry);
int Convert(const ConvertFlags& flags);
int Show(const std::filesystem::path& path, const InputFlags& inputs);
int ListTargets(const TargetRegistry& registry);
int ListPairs();

// For a command that was refused: CI would take a passing report in its folder for this run's
// result. Returns where the report went, if there was one.
std::optional<std::filesystem::path> SetPassingReportAside(const std::filesystem::path& out);

}  // namespace lockstep::cli
