// Values as JSON and back. A struct lists its fields once, so the two directions cannot drift
// apart.
#pragma once

#include <concepts>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "reports/model/json.h"

namespace lockstep {

// Specialisations have `static Json Encode(const T&)` and `static T Decode(const JsonInput&)`.
template <class T>
struct Codec;

template <class T>
Json Encode(const T& value) {
  return Codec<T>::Encode(value);
}
template <class T>
void Decode(const JsonInput& input, T& value) {
  value = Codec<T>::Decode(input);
}

template <class T>
  requires std::is_arithmetic_v<T> || std::same_as<T, std::string>
struct Codec<T> {
  static Json Encode(const T& value) { return value; }
  static T Decode(const JsonInput& input) {
    if constexpr (std::same_as<T, bool>) {
      return input.Flag();
    } else if constexpr (std::integral<T>) {
      if (!std::in_range<T>(input.Count())) input.Refuse("is too large");
      return static_cast<T>(input.Count());
    } else if constexpr (std::floating_point<T>) {
      return input.Real();
    } else {
      return input.Text();
    }
  }
};

template <class T>
struct Codec<std::optional<T>> {
  static Json Encode(const std::optional<T>& value) {
    return value ? Codec<T>::Encode(*value) : Json();
  }
  static std::optional<T> Decode(const JsonInput& input) {
    return input.IsNull() ? std::nullopt : std::optional(Codec<T>::Decode(input));
  }
};

template <class T>
struct Codec<std::vector<T>> {
  static Json Encode(const std::vector<T>& items) {
    Json json = Json::array();
    for (const T& item : items) json.push_back(Codec<T>::Encode(item));
    return json;
  }
  static std::vector<T> Decode(const JsonInput& input) {
    std::vector<T> items;
    for (const JsonInput& item : input.Items()) items.push_back(Codec<T>::Decode(item));
    return items;
  }
};

template <class T>
struct Codec<std::map<std::string, T>> {
  static Json Encode(const std::map<std::string, T>& members) {
    Json json = Json::object();
    for (const auto& [key, member] : members) json[key] = Codec<T>::Encode(member);
    return json;
  }
  static std::map<std::string, T> Decode(const JsonInput& input) {
    std::map<std::string, T> members;
    for (const std::string& key : input.Keys()) members[key] = Codec<T>::Decode(input[key]);
    return members;
  }
};

// The base of an enum's Codec, given its enumerators' names in order.
template <class Enum, const auto& kNames>
struct EnumCodec {
  static Json Encode(Enum value) { return kNames[static_cast<size_t>(value)]; }
  static Enum Decode(const JsonInput& input) { return static_cast<Enum>(input.Choice(kNames)); }
};

template <class Struct, class Member>
struct Field {
  const char* key;
  Member Struct::* member;
  // False for a field that earlier releases did not write.
  bool required = true;
};

// Specialised for each struct, as a tuple of Fields.
template <class Struct>
inline constexpr auto kFields = std::tuple();

template <class Struct>
  requires(std::tuple_size_v<decltype(kFields<Struct>)> > 0)
struct Codec<Struct> {
  static Json Encode(const Struct& value) {
    Json json = Json::object();
    std::apply(
        [&](auto... field) { ((json[field.key] = lockstep::Encode(value.*field.member)), ...); },
        kFields<Struct>);
    return json;
  }
  static Struct Decode(const JsonInput& input) {
    Struct value;
    const auto decode = [&](auto field) {
      if (field.required || input.Find(field.key)) {
        lockstep::Decode(input[field.key], value.*field.member);
      }
    };
    std::apply([&](auto... field) { (decode(field), ...); }, kFields<Struct>);
    return value;
  }
};

}  // namespace lockstep
