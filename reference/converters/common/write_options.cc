#include "reference/converters/common/write_options.h"

#include <algorithm>

#include "reference/converters/common/legalize.h"
#include "specs/ir/regions.h"

namespace lockstep {
namespace {

// Enough to tell how a size grows.
constexpr int kTripsCompared = 3;

// These do not depend on sizes, as many others do.
constexpr Spelling kSameAtAnySize = {Respelling::kOlderVersion, Respelling::kOldestVersion,
                                     Respelling::kNegativeAxes, Respelling::kFusedActivations,
                                     Respelling::kVariables};

bool HasSizesThatChangeByTrip(const Node& node) {
  return node.attributes.Find(Attr::kBody) != nullptr &&
         (ChangesCarriedShape(node.attributes) || CountStacked(node.attributes) > 0);
}

WrittenModel WriteAlike(const Model& model, const WriteOptions& options, const WriteEach& write) {
  std::vector<WrittenModel> files = write(OccasionsOf(model, options));
  for (const WrittenModel& file : files) {
    if (file.bytes != files.front().bytes) {
      throw ExportError("an operator's options would depend on a size that is open");
    }
  }
  return std::move(files.front());
}

WrittenModel WriteInSomeSpelling(const Model& model, WriteOptions options, const WriteEach& write) {
  const Spelling plainer = options.spelling & kSameAtAnySize;
  if (plainer == options.spelling || OccasionsOf(model, options).size() == 1) {
    return WriteAlike(model, options, write);
  }
  try {
    return WriteAlike(model, options, write);
  } catch (const ExportError&) {
    options.spelling = plainer;
    return WriteAlike(model, options, write);
  }
}

}  // namespace

std::vector<Occasion> OccasionsOf(const Model& model, WriteOptions options) {
  const int trips =
      std::ranges::any_of(model.graph().nodes(), HasSizesThatChangeByTrip) ? kTripsCompared : 1;
  options.is_open = trips > 1 || model.instances.size() > 1;
  // It would leave open the sizes that are not, and name them by their values.
  if (options.is_open) options.spelling = options.spelling - Spelling{Respelling::kOpenShapes};
  std::vector<Occasion> occasions;
  for (const Graph& instance : model.instances) {
    for (options.trip = 0; options.trip < trips; ++options.trip) {
      occasions.emplace_back(instance, options);
    }
  }
  return occasions;
}

Workarounds ParseWorkarounds(std::span<const std::string> names) {
  Workarounds workarounds;
  for (const std::string& name : names) {
    const auto* known = std::ranges::find(kWorkaroundNames, name);
    if (known == kWorkaroundNames.end()) {
      Fail("unknown workaround {:?}; the workarounds are {:n:s}", name, kWorkaroundNames);
    }
    workarounds.Insert(static_cast<Workaround>(known - kWorkaroundNames.begin()));
  }
  return workarounds;
}

// A lowering cannot tell whether its choice will reach the file: the operator may be pruned later,
// or a negative axis may encode as the default. So the files are compared.
WrittenModel WriteModel(const Model& model, const WriteOptions& options, const WriteEach& write) {
  WrittenModel written = WriteInSomeSpelling(model, options, write);
  if (!options.exact_applied) return written;
  const auto gives_same_file = [&](Spelling spelling) {
    try {
      return WriteAlike(model, {spelling, options.workarounds}, write).bytes == written.bytes;
    } catch (const ExportError&) {
      return false;
    }
  };
  // Two respellings can undo each other, so removing one may make an earlier one needless.
  for (Spelling before; before != written.applied;) {
    before = written.applied;
    for (Respelling respelling : before.Members()) {
      const Spelling fewer = written.applied - Spelling{respelling};
      if (gives_same_file(fewer)) written.applied = fewer;
    }
  }
  return written;
}

}  // namespace lockstep
