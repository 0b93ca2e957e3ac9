#pragma once

#include "harness/verdict/fault.h"

namespace lockstep {

// Two steps of a quantised result are below this, and so is one ULP of bf16.
inline constexpr double kLargestSlightError = 0.01;

// How far the worst element is outside its bounds, as a share of its size, up to 1. A float's size
// is at least the tensor's RMS, and a quantised element's is 255 steps.
double SizeOfError(const WrongValues& wrong);

Severity SeverityOf(const Fault& fault);

// Sets the finding's `severity` and `error`.
void Rate(const Fault& fault, Finding& finding);

}  // namespace lockstep
