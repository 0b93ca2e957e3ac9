#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <stdexcept>
#include <utility>

namespace lockstep {

// A value for each enumerator of Enum, which count from 0 to kCount - 1. A table with a missing or
// a repeated row does not compile.
template <class Enum, size_t kCount, class Value>
class EnumTable {
 public:
  consteval EnumTable(std::initializer_list<std::pair<Enum, Value>> rows) {
    std::array<bool, kCount> given = {};
    for (const auto& [key, value] : rows) {
      if (std::exchange(given[static_cast<size_t>(key)], true)) {
        throw std::logic_error("a row is repeated");
      }
      values_[static_cast<size_t>(key)] = value;
    }
    if (rows.size() != kCount) throw std::logic_error("a row is missing");
  }

  constexpr const Value& operator[](Enum key) const { return values_[static_cast<size_t>(key)]; }

  // The first enumerator that has this value.
  constexpr std::optional<Enum> Find(const Value& value) const {
    for (size_t i = 0; i < kCount; ++i) {
      if (values_[i] == value) return static_cast<Enum>(i);
    }
    return std::nullopt;
  }

 private:
  std::array<Value, kCount> values_ = {};
};

}  // namespace lockstep
