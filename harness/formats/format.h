// The foreign formats: each one's reader, joined to its writer.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/api/target.h"
#include "reference/converters/dialect.h"
#include "runtime_under_test/converters/model.h"

namespace lockstep {

using ByteView = std::span<const std::byte>;

// How far a result may be from a stored output, which is only another implementation's result. The
// three parts add up; for integers they count in steps.
struct Tolerance {
  double absolute = 0;
  double of_element = 0;
  // Of the stored output's largest finite magnitude.
  double of_largest = 0;
};

// For a format with no criterion of its own. See docs/formats.md.
Tolerance UsualTolerance(const Graph& graph, ValueId output);

// A function that a format has no use for is null.
struct Format {
  // As in the target "simd+onnx".
  std::string name;
  // In lower case, with the dot. The first is the one that findings use.
  std::vector<std::string> extensions;

  // These throw an Error that names the cause.
  std::function<runtime::Model(ByteView file, const runtime::ReadOptions& options)> read;
  std::function<WrittenModel(const Graph& graph, Spelling spelling)> write;
  // What the writer legalises a graph for. It is cheap, so a generator can ask it of every node.
  std::function<Dialect(Spelling spelling)> dialect;

  // Where the runtime, reached through this format, must be held to less than when it is not.
  std::vector<Relaxation> relaxations;
  // The target "simd+NAME", where that is not just write, read and run.
  std::function<std::unique_ptr<Target>()> create_target;
  // What the worker of that target does once, before its first graph.
  std::function<void()> warm_up;
  // Whether loading a file runs some of it. A user's is then loaded in a fork, after `warm_up`.
  bool is_program = false;

  Tolerance (*tolerance)(const Graph& graph, ValueId output) = UsualTolerance;
  // For the tensor files of the format's own test cases.
  std::function<Tensor(ByteView file)> read_tensor;
  // Runs the file on the format's own runtime, without our reader.
  std::function<std::vector<Tensor>(ByteView file, std::span<const Tensor> inputs)> run_original;
};

std::span<const Format> Formats();
// Throws an Error that lists the names.
const Format& FindFormat(std::string_view name);

// The runtime's contract, passes and support when it is reached through a format with a dialect.
TargetInfo DescribeThrough(const Format& format);

// Each is defined in the folder of that name.
std::vector<Format> MindSporeFormats();
std::vector<Format> NnapiFormats();
std::vector<Format> OnnxFormats();
std::vector<Format> PyTorchFormats();
std::vector<Format> TfliteFormats();

}  // namespace lockstep
