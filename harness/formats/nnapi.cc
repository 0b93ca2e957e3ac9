#include "harness/formats/format.h"
#include "harness/formats/nnapi_test_vector.h"
#include "reference/converters/nnapi/writer.h"

namespace lockstep {

std::vector<Format> NnapiFormats() {
  return {{.name = "nnapi",
           .extensions = {".json"},
           .read = nnapi::ReadTestVector,
           .dialect = [](const WriteOptions& /*options*/) { return nnapi::client::NnapiDialect(); },
           .tolerance = nnapi::ConformanceTolerance}};
}

}  // namespace lockstep
