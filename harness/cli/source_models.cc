#include "harness/cli/source_models.h"

#include <xxhash.h>

#include "harness/cli/console.h"
#include "harness/cli/flag_values.h"
#include "harness/formats/loaded_case.h"
#include "specs/ir/graph_text.h"

namespace lockstep::cli {
namespace {

uint64_t HashOfModel(const Graph& graph, uint64_t hash) {
  const std::string text = ToString(graph);
  hash = XXH3_64bits_withSeed(text.data(), text.size(), hash);
  for (const Value& value : graph.values()) {
    if (!value.constant) continue;
    hash =
        XXH3_64bits_withSeed(value.constant->bytes().data(), value.constant->bytes().size(), hash);
  }
  return hash;
}

}  // namespace

SourceModels ReadSourceModels(const Config& config) {
  SourceModels sources;
  uint64_t hash = 0;
  for (const std::string& path : config.paths) {
    LoadedCase loaded =
        SourcesOf(path, ParseInputFlags({.shapes = config.shapes})).front().load({});
    LogNotes(path, loaded.notes);
    hash = HashOfModel(loaded.test_case.graph, hash);
    sources.hash = StrFormat("{:016x}", hash);
    const SourceModel& model = sources.models.emplace_back(std::move(loaded.test_case));
    if (!model.HasPieces(Support::Of(config.ops, config.dtypes))) {
      Fail("{:?} has no node of the chosen operators and dtypes to cut a piece around", path);
    }
  }
  return sources;
}

}  // namespace lockstep::cli
