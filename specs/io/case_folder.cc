#include "specs/io/case_folder.h"

#include <ranges>
#include <sstream>

#include "specs/io/files.h"
#include "specs/io/lsir.h"
#include "specs/io/npy.h"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSpellingFileName = "spelling.txt";

auto DecodeFile(const fs::path& path, auto decode) {
  const Bytes bytes = ReadFile(path);
  try {
    return decode(bytes);
  } catch (const Error& error) {
    Fail("cannot load {:?}: {}", path.native(), error.what());
  }
}

using StepName = std::string(size_t n);

std::vector<std::vector<Tensor>> ReadSteps(const fs::path& folder, StepName& name,
                                           std::span<const Tensor> own) {
  std::vector<std::vector<Tensor>> steps;
  for (size_t n = 0; fs::exists(folder / name(n)); ++n) {
    steps.emplace_back();
    for (const auto& [k, input] : std::views::enumerate(own)) {
      steps.back().push_back(DecodeFile(folder / name(n) / InputFileName(k),
                                        std::bind_back(DecodeInputOfStep, input.type())));
    }
  }
  return steps;
}

void WriteInputs(const fs::path& folder, std::span<const Tensor> inputs) {
  CreateFolder(folder);
  for (const auto& [k, input] : std::views::enumerate(inputs)) {
    WriteFile(folder / InputFileName(k), EncodeNpy(input));
  }
}

void WriteSteps(const fs::path& folder, StepName& name,
                std::span<const std::vector<Tensor>> steps) {
  for (size_t n = 0; fs::exists(folder / name(n)); ++n) fs::remove_all(folder / name(n));
  for (const auto& [n, step] : std::views::enumerate(steps)) WriteInputs(folder / name(n), step);
}

}  // namespace

Bytes EncodeModelOf(const Case& test_case) {
  std::vector<TensorTypes> steps;
  for (const std::span<const Tensor> step : StepsOf(test_case)) steps.push_back(TypesOf(step));
  Model model = test_case.graph;
  model.dimensions = NameDimensions(steps);
  model.state = test_case.sequence.state;
  return EncodeModel(model);
}

Tensor DecodeInputOfStep(std::span<const std::byte> npy, const TensorType& own) {
  const Shape shape = DecodeNpy(npy).shape();
  return DecodeNpy(npy, std::ssize(shape) == own.rank() ? own.WithShape(shape) : own);
}

Graph ReadGraphFile(const fs::path& path) {
  return DecodeFile(path, [](const Bytes& bytes) { return DecodeGraph(bytes); });
}

Tensor ReadTensorFile(const fs::path& path, const TensorType& type) {
  return DecodeFile(path, [&](const Bytes& bytes) { return DecodeNpy(bytes, type); });
}

Spelling ReadSpelling(const fs::path& folder) {
  if (!fs::exists(folder / kSpellingFileName)) return {};
  std::istringstream words(ReadTextFile(folder / kSpellingFileName));
  return ParseSpelling(std::vector(std::from_range, std::views::istream<std::string>(words)));
}

Sequence ReadSequence(const fs::path& folder, std::span<const Tensor> inputs) {
  return {ReadSteps(folder, StepBefore, inputs), ReadSteps(folder, StepAfter, inputs),
          DecodeFile(folder / kModelFileName, DecodeModel).state};
}

Case ReadCaseFolder(const fs::path& folder) {
  Case test_case = {ReadGraphFile(folder / kModelFileName), {}, ReadSpelling(folder)};
  for (ValueId id : test_case.graph.inputs()) {
    const fs::path path = folder / InputFileName(test_case.inputs.size());
    test_case.inputs.push_back(ReadTensorFile(path, test_case.graph.TypeOf(id)));
  }
  test_case.sequence = ReadSequence(folder, test_case.inputs);
  return test_case;
}

void WriteCaseFolder(const fs::path& folder, const Case& test_case) {
  WriteInputs(folder, test_case.inputs);
  WriteFile(folder / kModelFileName, EncodeModelOf(test_case));
  WriteSteps(folder, StepBefore, test_case.sequence.before);
  WriteSteps(folder, StepAfter, test_case.sequence.after);
  std::string lines;
  for (const std::string& name : NamesOf(test_case.spelling)) lines += name + '\n';
  if (!lines.empty() || fs::exists(folder / kSpellingFileName)) {
    WriteFile(folder / kSpellingFileName, lines);
  }
}

}  // namespace lockstep
