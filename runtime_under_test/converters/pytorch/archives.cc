#include "runtime_under_test/converters/pytorch/archives.h"

#include <algorithm>

#include "specs/types/error.h"

namespace lockstep::runtime::pytorch {
namespace {

[[noreturn]] void RefuseCheckpoint() {
  Fail(
      "this is a torch.save checkpoint, which holds weights but no graph; load it in Python, and "
      "save the model with torch.export.save (.pt2) or torch.jit.save (.pt)");
}

}  // namespace

void RequireZip(std::span<const std::byte> file) {
  const std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());
  // Before PyTorch 1.6, torch.save wrote a bare pickle that starts with this number.
  if (text.substr(0, 32).contains("\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19")) {
    RefuseCheckpoint();
  }
  if (!text.starts_with("PK")) {
    Fail("the file is truncated or corrupt, or not a PyTorch model: it is no ZIP archive");
  }
}

void RefuseOtherArchive(std::span<const std::string> records) {
  const auto has = [&](std::string_view name) { return std::ranges::contains(records, name); };
  if (has("constants.pkl")) Fail("this is a TorchScript file; give it the extension .pt");
  if (has("archive_format")) Fail("this is a torch.export file; give it the extension .pt2");
  if (has("data.pkl")) RefuseCheckpoint();
  Fail("the file is truncated or corrupt: the archive holds no model");
}

}  // namespace lockstep::runtime::pytorch
