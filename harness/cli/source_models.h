// The models of `fuzz --from`.
#pragma once

#include <string>
#include <vector>

#include "generators/cases/pieces.h"
#include "reports/model/report.h"

namespace lockstep::cli {

struct SourceModels {
  std::vector<SourceModel> models;
  // So that resume and merge can refuse to mix pieces of a model that has changed. Empty for none.
  std::string hash;
};

// Throws an Error if one cannot be read, or has no node among the campaign's operators and dtypes.
SourceModels ReadSourceModels(const Config& config);

}  // namespace lockstep::cli
