#pragma once

// From now on, a crash first prints its stack to standard error. Each frame is a library and an
// offset into it, so the same crash prints the same text. An adapter in Python calls this
// too, through liblockstep_backtrace.so.
extern "C" [[gnu::visibility("default")]] void LockstepPrintBacktraceOnCrash();
