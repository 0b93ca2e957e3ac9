#include "harness/targets/file_target.h"

#include <algorithm>
#include <utility>

namespace lockstep {
namespace {

class WrittenRun : public Executable {
 public:
  WrittenRun(FileTarget& target, WrittenModel written, PrepareOptions options)
      : target_(target), written_(std::move(written)), options_(std::move(options)) {
    if (options_.stopwatch) options_.stopwatch->StartLoading();
    if (written_.needs_reloading) options_.runs = 1;
    loaded_ = target.LoadFile(written_.bytes, options_);
  }

  std::vector<Tensor> Run(std::span<const Tensor> inputs) override {
    if (std::exchange(has_run_, true) && written_.needs_reloading) {
      loaded_.reset();
      loaded_ = target_.LoadFile(written_.bytes, options_);
    }
    if (!written_.keeps_state) return loaded_->Run(inputs);
    std::vector<Tensor> fed;
    for (size_t k = 0; k < inputs.size(); ++k) {
      if (!std::ranges::contains(options_.model->state, k, &State::input)) fed.push_back(inputs[k]);
    }
    return loaded_->Run(fed);
  }
  std::vector<std::string> ForeignOperators() const override { return written_.operators; }
  PassResults Passes() const override { return loaded_->Passes(); }
  std::optional<size_t> OverwrittenInput() const override { return loaded_->OverwrittenInput(); }

 private:
  FileTarget& target_;
  bool has_run_ = false;
  WrittenModel written_;
  PrepareOptions options_;
  std::unique_ptr<Executable> loaded_;
};

}  // namespace

TargetInfo FileTarget::Describe() const {
  return {.support = Support::Of(OpSet::All(), DTypesOf(format_)),
          .format = format_.name,
          .probed = true,
          .needs_only_file = true,
          .takes_low_bit = true,
          .takes_models = true};
}

std::unique_ptr<Executable> FileTarget::Prepare(const Graph& graph, const PrepareOptions& options) {
  if (!options.original_folder.empty() && !ReadsOtherFiles()) {
    throw Unsupported(
        "it takes a model as one file, and with its external data this is over 2 GiB");
  }
  if (!options.original_file.empty()) return LoadFile(options.original_file, options);
  WriteOptions writing(options.spelling, workarounds_);
  writing.exact_applied = false;
  try {
    return LoadWritten(*this, format_.write(options.ModelOr(graph), writing), options);
  } catch (const ExportError& error) {
    throw Unsupported(error.what());
  }
}

std::unique_ptr<Executable> LoadWritten(FileTarget& target, WrittenModel written,
                                        const PrepareOptions& options) {
  return std::make_unique<WrittenRun>(target, std::move(written), options);
}

}  // namespace lockstep
