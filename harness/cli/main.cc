#include "harness/api/main.h"

#include <CLI/CLI.hpp>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <system_error>

#include "harness/cli/builtin_targets.h"
#include "harness/cli/commands.h"
#include "harness/cli/console.h"
#include "harness/cli/flag_values.h"
#include "harness/process/heap.h"
#include "reports/model/text.h"

namespace lockstep {
namespace {

using namespace cli;

constexpr auto kFooter = R"(Examples:
  lockstep fuzz --target onnxruntime --time 10m
  lockstep fuzz --target my_target.json --seed 7 --baseline known.json --out night
  lockstep check night/findings/ID --target my_target.json
  lockstep check model.onnx --input image=cat.npy
  lockstep convert model.pt model.tflite --shape 1,3,224,224
  lockstep diff model.onnx model.tflite --input image=cat.npy
  lockstep bench model.tflite --target litert --target simd

Exit status: 0 nothing new; 1 a new finding, or a stored output not met;
2 bad usage or a refused input; 3 no verdict: the run did not finish, or
something that it was asked to judge was not judged.)";

// Left to itself, CLI11 reads 010 as eight.
void LimitCount(CLI::Option* option, int64_t most) {
  option->transform([flag = option->get_name(), most](const std::string& text) {
    return std::to_string(ParseCount(flag, text, most));
  });
}

// An empty value usually comes from a script's unset variable. CLI11 would take it for none.
void RefuseEmptyValues(CLI::App& app) {
  for (CLI::App* command : app.get_subcommands({})) {
    for (CLI::Option* option : command->get_options()) {
      option->check([](const std::string& text) { return text.empty() ? "it is empty" : ""; });
    }
  }
}

void AddTargetFlags(CLI::App& command, TargetFlags& flags, bool several) {
  CLI::Option* target =
      command.add_option("--target", flags.targets, "What to test; see `targets` (default: simd)")
          ->type_name("NAME")
          ->allow_extra_args(false);
  if (!several) target->expected(1)->multi_option_policy(CLI::MultiOptionPolicy::Throw);
  command.add_option("--timeout", flags.timeout, "A target's time for one run (default: 10s)")
      ->type_name("DURATION");
  LimitCount(
      command.add_option("--memory", flags.memory_mib, "A target's memory in MiB (default: 4096)"),
      int64_t{1} << 30);
}

std::string DefaultOut(const CLI::App& command) { return "lockstep-out/" + command.get_name(); }

void AddReportFlags(CLI::App& command, ReportFlags& flags) {
  flags.out = DefaultOut(command);
  command
      .add_option("--out", flags.out, "Where the report goes (default: " + flags.out.native() + ")")
      ->type_name("DIR");
  CLI::Option* baseline =
      command.add_option("--baseline", flags.baseline, "Findings that are known, and fail no run")
          ->type_name("FILE");
  command
      .add_flag("--update-baseline", flags.update_baseline,
                "Add the new findings to the baseline, and drop the fixed ones")
      ->needs(baseline);
  command.add_flag("--no-shipped-baseline", flags.no_shipped_baseline,
                   "Count every fault of a shipped target as new");
}

void AddCampaignFlags(CLI::App& command, CampaignFlags& flags) {
  AddTargetFlags(command, flags.targets, true);
  command.add_option("--against", flags.against, "Only what this target gets right is new")
      ->type_name("NAME");
  LimitCount(
      command.add_option("--jobs", flags.jobs, "Cases to run at once (default: one for each core)"),
      1024);
  AddReportFlags(command, flags.report);
}

CLI::Option* AddShapeFlag(CLI::App& command, std::vector<std::string>& shapes) {
  return command
      .add_option("--shape", shapes,
                  "For what the file leaves open, such as 1,3,224,224 or i64[1,128]")
      ->type_name("[NAME=]SHAPE")
      ->allow_extra_args(false);
}

void AddInputFlags(CLI::App& command, InputFlags& flags) {
  command
      .add_option("--input", flags.files,
                  "A .npy, .npz, .pb or raw .bin file; by name, or for each input in order. For "
                  "check, a folder or several .npz files of samples")
      ->type_name("[NAME=]FILE")
      ->allow_extra_args(false);
  AddShapeFlag(command, flags.shapes);
  command
      .add_option("--signature", flags.signature,
                  "The entry point of a TFLite or Circle file (default: its first subgraph)")
      ->type_name("KEY");
}

void AddSelectionFlags(CLI::App& command, SelectionFlags& flags) {
  command.add_option("--ops", flags.ops, "Only these operators")->delimiter(',')->type_name("A,B");
  command.add_option("--dtypes", flags.dtypes, "Only these dtypes")
      ->delimiter(',')
      ->type_name("A,B");
}

void AddGeneratedFlags(CLI::App& command, GeneratedFlags& flags) {
  AddSelectionFlags(command, flags.selection);
  command.add_option("--time", flags.time, "Stop after this long, such as 10m or 8h")
      ->type_name("DURATION");
  command.add_option("--shard", flags.shard, "Run every Nth case, from case I on")
      ->type_name("I/N");
  command.add_flag("--resume", flags.resume, "Go on with the campaign in --out, if it holds one");
  AddCampaignFlags(command, flags.campaign);
}

void AddFuzzFlags(CLI::App& command, FuzzFlags& flags) {
  command.add_option("--seed", flags.seed, "Decides every case (default: 0)")->type_name("INT");
  LimitCount(command.add_option(
                 "--cases", flags.cases,
                 StrFormat("Stop after this many, over all shards (default: {})", kDefaultCases)),
             int64_t{1} << 48);
  LimitCount(command.add_option("--nodes", flags.nodes, "Nodes in each graph (default: 10)"),
             10'000);
  CLI::Option* from =
      command
          .add_option("--from", flags.from, "Draw the cases from pieces of this model; repeatable")
          ->type_name("MODEL")
          ->allow_extra_args(false);
  AddShapeFlag(command, flags.shapes)->needs(from);
  AddGeneratedFlags(command, flags.generated);
  command.add_option("--native", flags.native, "Only native nodes of these ONNX operators, or all")
      ->delimiter(',')
      ->type_name("A,B")
      ->excludes("--from", "--ops", "--dtypes", "--nodes");
}

void AddDiffFlags(CLI::App& command, DiffFlags& flags) {
  command.add_option("A", flags.original, "The original: a model file or a case folder")
      ->required();
  command.add_option("B", flags.converted, "Its conversion, in any format")->required();
  AddInputFlags(command, flags.inputs);
  AddTargetFlags(command, flags.targets, true);
  command.get_option("--target")
      ->description("What runs both models; or one for A, one for B (default: simd)");
  command
      .add_option("--min-sqnr", flags.min_sqnr,
                  "Each output's budget (default: what roundings explain)")
      ->type_name("DB");
  flags.out = DefaultOut(command);
  command
      .add_option("--out", flags.out, "Where the report goes (default: " + flags.out.native() + ")")
      ->type_name("DIR");
}

int ParseAndRun(CLI::App& app, int argc, char** argv, const TargetRegistry& registry) {
  app.footer(kFooter);
  app.set_version_flag("--version", LOCKSTEP_VERSION);
  app.require_subcommand(0, 1);

  FuzzFlags fuzz_flags;
  CLI::App* fuzz = app.add_subcommand("fuzz", "Run a campaign of random graphs");
  AddFuzzFlags(*fuzz, fuzz_flags);

  GeneratedFlags conform_flags;
  CLI::App* conform = app.add_subcommand(
      "conform", "Run the systematic suite: each operator, dtype, attribute and edge");
  AddGeneratedFlags(*conform, conform_flags);
  conform->add_option("--pair", conform_flags.selection.pair, "Only this part of the whole suite")
      ->type_name("OP:DTYPE")
      ->excludes("--ops", "--dtypes");
  const CLI::Option* list = conform->add_flag("--list", "Print what --pair takes, and run nothing")
                                ->excludes("--ops", "--dtypes", "--target", "--pair");

  CheckFlags check_flags;
  CLI::App* check = app.add_subcommand("check", "Judge models or case folders; replay a finding");
  check->add_option("PATH", check_flags.paths, "Model files or case folders")->required();
  AddInputFlags(*check, check_flags.inputs);
  check
      ->add_option("--feed", check_flags.feeds,
                   "An output that is an input of the next step, such as 'present.*=past.*'")
      ->type_name("OUTPUT=INPUT")
      ->allow_extra_args(false);
  AddCampaignFlags(*check, check_flags.campaign);

  DiffFlags diff_flags;
  CLI::App* diff =
      app.add_subcommand("diff", "Find the layer that a conversion or quantisation broke");
  AddDiffFlags(*diff, diff_flags);

  MergeFlags merge_flags;
  CLI::App* merge = app.add_subcommand("merge", "Join the shards of a campaign into one report");
  merge->add_option("DIR", merge_flags.folders, "The shards' output folders")->required();
  AddReportFlags(*merge, merge_flags.report);

  ExecFlags exec_flags;
  CLI::App* exec = app.add_subcommand("exec", "Run a model and write its outputs");
  exec->add_option("MODEL", exec_flags.model, "A model file or a case folder")->required();
  AddInputFlags(*exec, exec_flags.inputs);
  AddTargetFlags(*exec, exec_flags.targets, false);
  exec->add_option("--out", exec_flags.out, "Where output_K.npy goes")
      ->type_name("DIR")
      ->required();

  BenchFlags bench_flags;
  CLI::App* bench = app.add_subcommand("bench", "Time a model on one target or several");
  bench->add_option("MODEL", bench_flags.model, "A model file or a case folder")->required();
  AddInputFlags(*bench, bench_flags.inputs);
  AddTargetFlags(*bench, bench_flags.targets, true);
  bench->add_option("--time", bench_flags.time, "How long to run each target (default: 2s)")
      ->type_name("DURATION");
  LimitCount(bench->add_option("--threads", bench_flags.threads, "For each target (default: 1)"),
             256);
  bench->add_option("--out", bench_flags.out, "Where bench.json goes (default: nowhere)")
      ->type_name("DIR");

  ConvertFlags convert_flags;
  CLI::App* convert = app.add_subcommand("convert", "Write a model in another format");
  convert->add_option("IN", convert_flags.from, "A model file or a case folder")->required();
  convert->add_option("OUT", convert_flags.to, "Its extension chooses the format")->required();
  AddInputFlags(*convert, convert_flags.inputs);
  convert->add_flag("--narrow", convert_flags.narrow, "Hold i64 and f64 in 32 bits");

  std::filesystem::path shown;
  InputFlags shown_inputs;
  CLI::App* show = app.add_subcommand("show", "Print a model");
  show->add_option("MODEL", shown, "A model file or a case folder")->required();
  AddInputFlags(*show, shown_inputs);

  const CLI::App* targets = app.add_subcommand("targets", "List the targets");

  RefuseEmptyValues(app);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    Fail("{} (see --help)", std::string_view(error.what()));
  }
  if (*fuzz) return Fuzz(fuzz_flags, registry);
  if (*conform) return *list ? ListPairs() : Conform(conform_flags, registry);
  if (*check) return Check(check_flags, registry);
  if (*diff) return Diff(diff_flags, registry);
  if (*merge) return MergeShards(merge_flags, registry);
  if (*exec) return Exec(exec_flags, registry);
  if (*bench) return Bench(bench_flags, registry);
  if (*convert) return Convert(convert_flags);
  if (*show) return Show(shown, shown_inputs);
  if (*targets) return ListTargets(registry);
  Fail("a command is needed, such as fuzz (see --help)");
}

// The folder in which the command would have replaced a report. This goes by the words alone, since
// they may not have parsed.
std::optional<std::filesystem::path> ReplacedFolder(const CLI::App& command) {
  const auto given = [&](const char* name) {
    const CLI::Option* flag = command.get_option_no_throw(name);
    return flag && !flag->empty();
  };
  if (command.get_option_no_throw("--baseline") == nullptr || given("--resume"))
    return std::nullopt;
  return given("--out") ? command.get_option("--out")->results().back() : DefaultOut(command);
}

int RunCommand(int argc, char** argv, const TargetRegistry& registry) {
  CLI::App app("Tests neural-network runtimes against an interval reference and PyTorch.",
               "lockstep");
  try {
    return ParseAndRun(app, argc, argv, registry);
  } catch (const Error& error) {
    for (const CLI::App* command : app.get_subcommands()) {
      if (const auto earlier = ReplacedFolder(*command).and_then(SetPassingReportAside)) {
        Fail("{}; the last run's report is now in {:?}", std::string_view(error.what()),
             earlier->native());
      }
    }
    throw;
  }
}

int Complain(const std::exception& error, int status, std::string_view prefix = "") {
  Log(StrFormat("lockstep: {}{}", prefix, OneLine(error.what())));
  return status;
}

int ComplainOfStandardOutput() {
  const std::system_error error(errno, std::generic_category(), "cannot write standard output");
  return Complain(error, kExitBadInput);
}

}  // namespace

int Main(int argc, char** argv, const TargetRegistry& registry) {
  KeepFreedMemory();
  ServeIfWorker(argc, argv, registry);
  // A file that outgrows its quota should fail to be written, like one on a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    const int status = RunCommand(argc, argv, registry);
    std::fflush(stdout);
    return std::ferror(stdout) != 0 ? ComplainOfStandardOutput() : status;
  } catch (const Error& error) {
    return Complain(error, kExitBadInput);
  } catch (const std::filesystem::filesystem_error& error) {
    return Complain(error, kExitBadInput);
  } catch (const TargetUnavailable& error) {
    return Complain(error, kExitNoVerdict);
  } catch (const std::exception& error) {
    return Complain(error, kExitNoVerdict, "internal error: ");
  }
}

}  // namespace lockstep
