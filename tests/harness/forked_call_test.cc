#include "harness/process/forked_call.h"

#include <gmock/gmock.h>

#include <cstdlib>

namespace lockstep {
namespace {

constexpr ProgramLimits kTight = {.bytes = 64 << 20, .seconds = 1};

void ExpectWorkFails(Bytes (*work)(), const std::string& cause) {
  EXPECT_THAT([&] { CallInFork(kTight, work); },
              testing::ThrowsMessage<Error>(testing::HasSubstr(cause)));
}

TEST(ForkedCall, HandsBackOnlyItsResult) {
  Bytes bytes;
  EXPECT_EQ(CallInFork(kTight, [&] { return bytes = Bytes(3 << 20); }).size(), 3 << 20);
  EXPECT_TRUE(bytes.empty());
}

TEST(ForkedCall, SaysHowTheWorkFailed) {
  ExpectWorkFails([]() -> Bytes { Fail("its own words"); }, "its own words");
  ExpectWorkFails([]() -> Bytes { std::abort(); }, "died of SIGABRT");
  ExpectWorkFails([]() -> Bytes { std::_Exit(0); }, "exited with status 0");
}

TEST(ForkedCall, IsHeldToItsLimits) {
  ExpectWorkFails([] { return Bytes(256 << 20); }, "out of memory");
  ExpectWorkFails(
      [] {
        for (volatile bool forever = true; forever;) {
        }
        return Bytes();
      },
      "past the limit of 1 s");
}

}  // namespace
}  // namespace lockstep
