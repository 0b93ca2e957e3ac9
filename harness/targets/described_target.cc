#include "harness/targets/described_target.h"

#include <utility>

#include "harness/targets/file_target.h"

namespace lockstep {
namespace {

template <class Base>
class DescribedTarget : public Base {
 public:
  DescribedTarget(std::unique_ptr<Target> target, Description description, auto&&... of_base)
      : Base(of_base...), target_(std::move(target)), description_(std::move(description)) {}

  TargetInfo Describe() const override {
    TargetInfo info = target_->Describe();
    info.family = description_.family;
    info.unknown_spellings = description_.unknown_spellings;
    info.workarounds = description_.workarounds;
    info.variant = description_.variant;
    info.deterministic &= description_.deterministic;
    info.probed &= description_.probed;
    info.claimed_ops = description_.ops.value_or(OpSet());
    info.claimed_dtypes = description_.dtypes.value_or(DTypeSet());
    info.support = info.support & Support::Of(description_.ops.value_or(OpSet::All()),
                                              description_.dtypes.value_or(kAllDTypes));
    info.contract.relaxations.append_range(description_.relaxations);
    return info;
  }

  std::unique_ptr<Executable> Prepare(const Graph& graph, const PrepareOptions& options) override {
    return target_->Prepare(graph, options);
  }

 protected:
  Target& described() { return *target_; }

 private:
  std::unique_ptr<Target> target_;
  Description description_;
};

class DescribedFileTarget : public DescribedTarget<FileTarget> {
 public:
  using DescribedTarget::DescribedTarget;

  std::unique_ptr<Executable> LoadFile(ByteView file, const PrepareOptions& options) override {
    return static_cast<FileTarget&>(described()).LoadFile(file, options);
  }
};

}  // namespace

std::unique_ptr<Target> Described(std::unique_ptr<Target> target, Description description) {
  if (auto* loads_files = dynamic_cast<FileTarget*>(target.get())) {
    loads_files->set_workarounds(ParseWorkarounds(description.workarounds));
    const Format& format = loads_files->format();
    return std::make_unique<DescribedFileTarget>(std::move(target), std::move(description), format);
  }
  return std::make_unique<DescribedTarget<Target>>(std::move(target), std::move(description));
}

}  // namespace lockstep
