#include "harness/formats/format.h"
#include "reference/converters/tflite/writer.h"
#include "runtime_under_test/converters/tflite/reader.h"

namespace lockstep {

std::vector<Format> TfliteFormats() {
  return {{.name = "tflite",
           .extensions = {".tflite"},
           .read = runtime::ReadTflite,
           .write = WriteTflite,
           .dialect = TfliteDialect,
           .add_outputs = runtime::AddTfliteOutputs,
           .with_signature = runtime::WithTfliteSignature},
          {.name = "circle",
           .extensions = {".circle"},
           .read = runtime::ReadCircle,
           .write = WriteCircle,
           .dialect = CircleDialect,
           .add_outputs = runtime::AddTfliteOutputs,
           .with_signature = runtime::WithCircleSignature}};
}

}  // namespace lockstep
