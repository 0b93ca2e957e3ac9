#include <gtest/gtest.h>

#include "harness/cli/builtin_targets.h"
#include "tests/harness/refusing_targets.h"

int main(int argc, char** argv) {
  lockstep::ServeIfWorker(argc, argv, lockstep::WithRefusingTargets(lockstep::BuiltinTargets()));
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
