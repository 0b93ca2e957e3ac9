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

}  // namespace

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

Case ReadCaseFolder(const fs::path& folder) {
  Case test_case = {ReadGraphFile(folder / kModelFileName), {}, ReadSpelling(folder)};
  for (ValueId id : test_case.graph.inputs()) {
    const fs::path path = folder / InputFileName(test_case.inputs.size());
    test_case.inputs.push_back(ReadTensorFile(path, test_case.graph.TypeOf(id)));
  }
  return test_case;
}

void WriteCaseFolder(const fs::path& folder, const Case& test_case) {
  CreateFolder(folder);
  WriteFile(folder / kModelFileName, EncodeGraph(test_case.graph));
  for (size_t k = 0; k < test_case.inputs.size(); ++k) {
    WriteFile(folder / InputFileName(k), EncodeNpy(test_case.inputs[k]));
  }
  std::string lines;
  for (const std::string& name : NamesOf(test_case.spelling)) lines += name + '\n';
  if (!lines.empty() || fs::exists(folder / kSpellingFileName)) {
    WriteFile(folder / kSpellingFileName, lines);
  }
}

}  // namespace lockstep
