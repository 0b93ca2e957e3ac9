// The lockstep command with the planted targets as well.
#include "harness/api/main.h"
#include "tests/planted/faults.h"

int main(int argc, char** argv) {
  return lockstep::Main(argc, argv, lockstep::planted::PlantedTargets());
}
