// For `convert`: a user's model at enough sizes to tell how its nodes depend on them.
#pragma once

#include <optional>

#include "harness/formats/model_file.h"
#include "specs/ir/model.h"

namespace lockstep::cli {

// Nothing if the file leaves no size open. `usual` is the model as it is read for the user's inputs
// or for the file's own sizes, if it can be; it becomes the first instance. Throws if the sizes
// cannot stay open.
std::optional<Model> ReadAtSeveralSizes(const ModelFile& file, const runtime::Model* usual);

}  // namespace lockstep::cli
