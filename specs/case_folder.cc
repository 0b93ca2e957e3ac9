#include "specs/case_folder.h"

#include "specs/files.h"
#include "specs/lsir.h"
#include "specs/npy.h"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

auto DecodeFile(const fs::path& path, auto decode) {
  const Bytes bytes = ReadFile(path);
  try {
    return decode(bytes);
  } catch (const Error& error) {
    Fail("cannot load {:?}: {}", path.native(), error.what());
  }
}

}  // namespace

Graph ReadGraphFile(const fs::path& path) { return DecodeFile(path, DecodeGraph); }

Tensor ReadTensorFile(const fs::path& path, const TensorType& type) {
  return DecodeFile(path, [&](const Bytes& bytes) { return DecodeNpy(bytes, type); });
}

Case ReadCaseFolder(const fs::path& folder) {
  Case test_case = {ReadGraphFile(folder / kModelFileName)};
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
}

}  // namespace lockstep
