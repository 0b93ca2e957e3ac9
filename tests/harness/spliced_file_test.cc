#include "harness/runner/spliced_file.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <ranges>

#include "generators/random/random.h"
#include "harness/runner/user_model.h"

namespace lockstep {
namespace {

Bytes RandomBytes(Random& random, int64_t most) {
  Bytes bytes(random.Between(0, most));
  for (std::byte& each : bytes) each = static_cast<std::byte>(random.Bits());
  return bytes;
}

TEST(SplicedFile, HasTheSplicesAndLeavesTheSharedFileAlone) {
  GraphBuilder builder;
  const ValueId x = builder.AddInput({DType::kF32});
  const Graph graph = std::move(builder).Build({x});
  for (int seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    Random random(0, seed);
    const Bytes file = RandomBytes(random, random.Pick<int64_t>({3, 30'000}));
    std::vector<FileSplice> splices;
    for (int64_t at = 0; splices.size() < 3;) {
      at = random.Between(at, std::ssize(file));
      const int64_t removed = random.Between(0, std::min<int64_t>(std::ssize(file) - at, 5));
      splices.emplace_back(at, removed, RandomBytes(random, random.Pick<int64_t>({5, 9'000})));
      at += removed;
    }
    Bytes expected = file;
    for (const auto& [offset, removed, inserted] : splices | std::views::reverse) {
      const auto at = expected.begin() + static_cast<int64_t>(offset);
      expected.insert_range(expected.erase(at, at + static_cast<int64_t>(removed)), inserted);
    }

    const UserModel model("onnx", file, graph);
    EXPECT_TRUE(std::ranges::equal(MapSpliced(model.path(), model.file(), splices).view, expected));
    EXPECT_TRUE(std::ranges::equal(model.file(), file));
  }
}

}  // namespace
}  // namespace lockstep
