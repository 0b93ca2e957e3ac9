#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <string>

#include "specs/types/error.h"

namespace lockstep {

// Gives each test an empty folder.
class InScratchFolder : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = testing::TempDir() + "lockstep café XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    folder = pattern;
  }
  void TearDown() override { std::filesystem::remove_all(folder); }

  std::filesystem::path folder;
};

// Matches a function that throws an Error of one line with this in it.
inline auto FailsWith(const std::string& cause) {
  return testing::ThrowsMessage<Error>(
      testing::AllOf(testing::HasSubstr(cause), testing::Not(testing::HasSubstr("\n"))));
}

}  // namespace lockstep
