#include "harness/cli/open_model.h"

#include <algorithm>
#include <map>
#include <ranges>

namespace lockstep::cli {
namespace {

// Odd and even, and in no proportion for any two dimensions.
constexpr int kProbes = 5;
// A chain of windows takes only a size that is large enough.
constexpr std::array<int64_t, 2> kLeastSizes = {2, 64};

class Prober {
 public:
  explicit Prober(const ModelFile& file) : file_(file) {}

  // Returns whether any size is open.
  bool FindDimensions() {
    for (int64_t least : kLeastSizes) {
      least_ = least;
      try {
        Read(0);
        break;
      } catch (const Error&) {
        if (numbers_.empty() || least == kLeastSizes.back()) throw;
      }
    }
    for (auto [k, axis] : unnamed_) Separate(names[k][axis]);
    return !numbers_.empty();
  }

  Graph Read(int probe) {
    runtime::Model model = file_.Read(
        [&](size_t k, const std::string& /*name*/, const runtime::DeclaredType& declared) {
          return declared.shape ? std::optional(runtime::GivenInput{ShapeOf(k, declared, probe)})
                                : std::nullopt;
        });
    if (model.has_branches && !numbers_.empty()) Fail("it has a branch or a loop");
    return std::move(model.graph);
  }

  DimensionNames names;

 private:
  // Sizes without a name are first taken to be equal on equal axes.
  Shape ShapeOf(size_t k, const runtime::DeclaredType& declared, int probe) {
    Shape shape = declared.shape.value();
    names.resize(std::max(names.size(), k + 1));
    names[k].resize(shape.size());
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      std::string& name = names[k][axis];
      if (shape[axis] == runtime::kOpenSize && name.empty()) {
        const bool is_named =
            axis < declared.dimensions.size() && !declared.dimensions[axis].empty();
        name = is_named ? declared.dimensions[axis] : StrFormat("axis_{}", axis);
        if (!is_named && k > 0) unnamed_.emplace_back(k, axis);
      }
      if (name.empty()) continue;
      const int64_t number = numbers_.try_emplace(name, std::ssize(numbers_)).first->second;
      shape[axis] = least_ + 1 + 2 * number + probe * (probe + number + 2) % 13 + probe * probe / 4;
    }
    return shape;
  }

  // Gives the size a name of its own, if the model lets it differ.
  void Separate(std::string& name) {
    const std::string shared = std::exchange(name, StrFormat("size_{}", numbers_.size()));
    try {
      Read(0);
    } catch (const Error&) {
      name = shared;
    }
  }

  const ModelFile& file_;
  int64_t least_ = 0;
  std::map<std::string, int64_t> numbers_;
  std::vector<std::pair<size_t, size_t>> unnamed_;
};

bool HasOpenSize(const runtime::DeclaredType& declared) {
  return declared.shape && std::ranges::contains(*declared.shape, runtime::kOpenSize);
}

}  // namespace

std::optional<Model> ReadAtSeveralSizes(const ModelFile& file, const runtime::Model* usual) {
  if (file.format().is_program ||
      (usual && std::ranges::none_of(usual->declared_inputs, HasOpenSize))) {
    return std::nullopt;
  }
  Prober prober(file);
  if (!prober.FindDimensions()) return std::nullopt;
  Model model = usual ? usual->graph : prober.Read(0);
  for (int probe = usual ? 0 : 1; probe < kProbes; ++probe)
    model.instances.push_back(prober.Read(probe));
  model.dimensions = prober.names;
  return model;
}

}  // namespace lockstep::cli
