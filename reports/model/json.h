// Strict reading and safe writing of JSON.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace lockstep {

using Json = nlohmann::ordered_json;

// Bytes that are not UTF-8 become U+FFFD. The second form is indented, and ends its last line.
std::string CompactText(const Json& json);
std::string FileText(const Json& json);

// In double quotes, with JSON's escapes.
std::string QuotedText(std::string_view text);

// Accepts a byte-order mark and comments. Throws on bad syntax, and on a key given twice.
Json ParseJson(std::string_view text);
// Whether the text parses with no allowance for comments.
bool IsPlainJson(std::string_view text);

// A place in a parsed document. Each method throws an Error that names the place, such as
// "entries[2].note", unless the value there is what the method asks for.
class JsonInput {
 public:
  explicit JsonInput(const Json& json, std::string path = {})
      : json_(&json), path_(std::move(path)) {}

  JsonInput operator[](std::string_view key) const;
  std::optional<JsonInput> Find(std::string_view key) const;
  std::vector<std::string> Keys() const;
  void AllowKeys(std::initializer_list<std::string_view> allowed) const;
  std::vector<JsonInput> Items() const;
  // None if the key is absent.
  std::vector<JsonInput> ItemsOf(std::string_view key) const {
    return Find(key).transform(&JsonInput::Items).value_or(std::vector<JsonInput>());
  }

  bool IsNull() const;
  bool IsText() const;
  bool Flag() const;
  // A whole number that is not negative.
  int64_t Count() const;
  double Real() const;
  std::string Text() const;
  // The position of this text among the names.
  size_t Choice(std::span<const std::string_view> names) const;

  // Checks the key "schema_version", before anything that a newer version may have changed.
  void CheckVersion(int newest) const;

  [[noreturn]] void Refuse(std::string_view complaint) const;

 private:
  void Expect(bool holds, std::string_view expected) const;

  const Json* json_;
  std::string path_;
};

}  // namespace lockstep
