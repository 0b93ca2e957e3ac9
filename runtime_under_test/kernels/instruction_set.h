#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime_under_test/kernels/simd/routines.h"
#include "specs/types/dtype.h"

namespace lockstep::runtime {

// None for the packed and complex dtypes.
std::optional<simd::Lane> LaneOf(DType dtype);

template <class Routine>
struct RoutineTable {
  std::vector<simd::Row<Routine>> rows;

  // The first routine of that name for the dtype. Bools fall back on the routine for u8.
  Routine* Find(std::string_view name, DType dtype) const {
    Routine* routine = FindExactly(name, dtype);
    if (!routine && dtype == DType::kBool) routine = FindExactly(name, DType::kU8);
    if (!routine) Fail("the runtime has no routine {} for {}", name, dtype);
    return routine;
  }

  // Null if there is none.
  Routine* FindExactly(std::string_view name, DType dtype) const {
    const std::optional<simd::Lane> lane = LaneOf(dtype);
    if (!lane) return nullptr;
    for (const simd::Row<Routine>& row : rows) {
      Routine* routine = row.by_lane[static_cast<size_t>(*lane)];
      if (routine && row.name == name) return routine;
    }
    return nullptr;
  }
};

// The routines compiled for one instruction set.
struct InstructionSet {
  std::string name;
  RoutineTable<simd::MapRoutine> maps;
  RoutineTable<simd::MapRoutine> conversions;
  RoutineTable<simd::FoldRoutine> folds;
  RoutineTable<simd::SoftmaxRoutine> softmaxes;
  RoutineTable<simd::LayerNormRoutine> layer_norms;
  RoutineTable<simd::ProductRoutine> products;
  simd::WinogradRoutines winograd = {};
  simd::BlockRoutines blocks = {};
  int64_t vector_bytes = 0;
  // How wide a panel `products` take, but for those named "narrow".
  int64_t panel_vectors = 0;
};

// Those that this CPU has, best first.
std::span<const InstructionSet> AvailableInstructionSets();

// The best one for an empty name. Throws an Error that lists the names.
const InstructionSet& FindInstructionSet(std::string_view name);

}  // namespace lockstep::runtime
