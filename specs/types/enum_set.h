#pragma once

#include <bitset>
#include <cstddef>
#include <initializer_list>
#include <vector>

namespace lockstep {

// A set of the enumerators of Enum, which count from 0 to kCount - 1.
template <class Enum, size_t kCount>
class EnumSet {
 public:
  constexpr EnumSet() = default;
  constexpr EnumSet(std::initializer_list<Enum> members) {
    for (Enum member : members) Insert(member);
  }
  static constexpr EnumSet All() { return EnumSet(~std::bitset<kCount>()); }

  constexpr void Insert(Enum member) { bits_.set(static_cast<size_t>(member)); }
  constexpr bool contains(Enum member) const { return bits_[static_cast<size_t>(member)]; }
  constexpr bool empty() const { return bits_.none(); }

  std::vector<Enum> Members() const {
    std::vector<Enum> members;
    members.reserve(bits_.count());
    for (size_t i = 0; i < kCount; ++i) {
      if (bits_[i]) members.push_back(static_cast<Enum>(i));
    }
    return members;
  }

  constexpr EnumSet operator|(EnumSet other) const { return EnumSet(bits_ | other.bits_); }
  constexpr EnumSet operator&(EnumSet other) const { return EnumSet(bits_ & other.bits_); }
  constexpr EnumSet operator-(EnumSet other) const { return EnumSet(bits_ & ~other.bits_); }
  bool operator==(const EnumSet&) const = default;

 private:
  constexpr explicit EnumSet(std::bitset<kCount> bits) : bits_(bits) {}

  std::bitset<kCount> bits_;
};

}  // namespace lockstep
