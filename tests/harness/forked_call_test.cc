#include "harness/process/forked_call.h"

#include <gmock/gmock.h>

#include <cstdlib>

namespace lockstep {
namespace {

constexpr ProgramLimits kTight = {.bytes = 64 << 20, .seconds = 1};

void ExpectWorkFails(void (*work)(Message&), const std::string& cause) {
  EXPECT_THAT([&] { InProgramWorker(kTight, work); },
              testing::ThrowsMessage<Error>(testing::HasSubstr(cause)));
}

TEST(ProgramWorker, HandsBackOnlyItsMessage) {
  std::string text = "before";
  const auto work = [&](Message& reply) { reply.PutText(text = std::string(1 << 20, 'x')); };
  EXPECT_EQ(InProgramWorker(kTight, work).TakeText().size(), 1 << 20);
  EXPECT_EQ(text, "before");
}

TEST(ProgramWorker, SaysHowTheWorkFailed) {
  ExpectWorkFails([](Message&) { Fail("its own words"); }, "its own words");
  ExpectWorkFails([](Message&) { std::abort(); }, "died of SIGABRT");
  ExpectWorkFails([](Message&) { std::_Exit(0); }, "exited with status 0");
}

TEST(ProgramWorker, IsHeldToItsLimits) {
  ExpectWorkFails([](Message& reply) { reply.PutBytes(Bytes(256 << 20)); }, "out of memory");
  ExpectWorkFails(
      [](Message& /*reply*/) {
        for (volatile bool forever = true; forever;) {
        }
      },
      "past the limit of 1 s");
}

}  // namespace
}  // namespace lockstep
