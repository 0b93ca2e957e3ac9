// An adapter whose model is a word that says how to misbehave. Otherwise it gives its inputs back.
#include <lockstep_adapter.h>

#include <memory>

namespace {

using lockstep_adapter::Tensors;

lockstep_adapter::Loaded Load(lockstep_adapter::Request& request) {
  const std::string word(request.model.begin(), request.model.end());
  if (word == "lacks") throw lockstep_adapter::Unsupported("no \"kernel\"\n\xff");
  request.passes = {{"fuse", request.disabled_passes.empty()}};
  const std::shared_ptr<void> freed(nullptr, [word](void* /*none*/) {
    if (word == "crashes-when-freed") std::abort();
  });
  return [word, freed, runs = uint8_t{0}](Tensors& inputs) mutable -> Tensors {
    std::puts("#lockstep {}");
    if (word == "crashes") std::raise(SIGSEGV);
    if (word == "exits") std::exit(255);
    if (word == "hangs") pause();
    if (word == "refuses") throw std::logic_error("no");
    if (word == "hoards") throw std::bad_alloc();
    if (word == "overwrites") ++inputs.back().bytes[0];
    if (word == "counts") return {{"u8", {}, {++runs}}};
    return inputs;
  };
}

}  // namespace

int main() { return lockstep_adapter::Serve(Load, {"1.0", {"fuse"}, false}); }
