// libFuzzer's entry points. LOCKSTEP_PARSER names the parser.
#include <cstdlib>
#include <new>

#include "specs/types/limits.h"
#include "tests/fuzzers/mutators.h"
#include "tests/fuzzers/parsers.h"

namespace lockstep::fuzzers {
namespace {

const Parser& Chosen() {
  const char* name = std::getenv("LOCKSTEP_PARSER");
  if (!name) Fail("set LOCKSTEP_PARSER");
  return FindParser(name);
}

// libFuzzer's own tables are large.
bool is_feeding = false;

// A model may need gigabytes, and is then refused as on a small machine. To ask for more than any
// tensor within the limits takes, even as doubles, is a fault.
void CheckAllocation(size_t size) {
  if (!is_feeding) return;
  if (size > 8 * kMaxBytes) std::abort();
  if (size > size_t{16} << 20) throw std::bad_alloc();
}

void Feed(std::span<const std::byte> input) {
  const Parser& parser = Chosen();
  is_feeding = true;
  try {
    parser.feed(input);
    is_feeding = false;
  } catch (const Error&) {
    is_feeding = false;
  } catch (const std::bad_alloc&) {
    is_feeding = false;
  }
}

}  // namespace
}  // namespace lockstep::fuzzers

// NOLINTBEGIN(misc-new-delete-overloads): the sanitizer's own frees these.
void* operator new(size_t size) {
  lockstep::fuzzers::CheckAllocation(size);
  return operator new(size, std::nothrow);
}

void* operator new(size_t size, std::align_val_t alignment) {
  lockstep::fuzzers::CheckAllocation(size);
  return operator new(size, alignment, std::nothrow);
}
// NOLINTEND(misc-new-delete-overloads)

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  lockstep::fuzzers::Feed(std::as_bytes(std::span(data, size)));
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  using namespace lockstep::fuzzers;
  char* text = reinterpret_cast<char*>(data);
  return Mutated({text, size}, Chosen().syntax, seed).copy(text, most);
}
