#pragma once

// How the supervisor and its workers treat the memory that they free.
namespace lockstep {

// Every case frees what the next one allocates. Handing that back to the kernel each time would
// cost a tenth of a campaign in page faults.
void KeepFreedMemory();

// The same for blocks of any size. A large model takes the same few for each of its runs, and
// having the kernel clear them each time would take a third of the time.
void KeepLargeFreedBlocks();

// Gives freed memory back to the system.
void TrimHeap();

// For the end of each case or request. Holes between long-lived blocks would otherwise stay
// resident, and add up over a night.
void TrimHeapNowAndThen();

}  // namespace lockstep
