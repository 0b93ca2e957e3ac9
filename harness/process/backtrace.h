#pragma once

namespace lockstep {

// From now on, a crash first prints its stack to standard error. Each frame is a library and an
// offset into it, so the same crash prints the same text.
void PrintBacktraceOnCrash();

}  // namespace lockstep
