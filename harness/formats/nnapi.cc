#include "harness/formats/format.h"
#include "harness/targets/nnapi_target.h"
#include "harness/formats/nnapi_test_vector.h"
#include "harness/targets/installation.h"
#include "reference/converters/nnapi/writer.h"

namespace lockstep {

std::vector<Format> NnapiFormats() {
  const auto create_target = [] {
    return CreateNnapiTarget(InstallPrefix() / "lib/libneuralnetworks.so",
                             DescribeThrough(FindFormat("nnapi")));
  };
  return {{.name = "nnapi",
           .extensions = {".json"},
           .read = nnapi::ReadTestVector,
           .dialect = [](Spelling /*spelling*/) { return nnapi::client::NnapiDialect(); },
           .create_target = create_target,
           .tolerance = nnapi::ConformanceTolerance}};
}

}  // namespace lockstep
