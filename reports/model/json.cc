#include "reports/model/json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "reports/model/text.h"
#include "specs/types/error.h"

namespace lockstep {
namespace {

constexpr size_t kLongestQuotation = 60;
constexpr size_t kLongestParserMessage = 240;
// Far above what the formats use, and far below what overflows the stack.
constexpr int kDeepestNesting = 32;

std::string Dump(const Json& json, int indent) {
  return json.dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

}  // namespace

std::string CompactText(const Json& json) { return Dump(json, -1); }
std::string FileText(const Json& json) { return Dump(json, 2) + '\n'; }

std::string QuotedText(std::string_view text) { return CompactText(text); }

Json ParseJson(std::string_view text) {
  // The keys of each open object. Left alone, the parser keeps only the last value of a key.
  std::vector<std::vector<std::string>> keys;
  const auto check = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > kDeepestNesting) Fail("it is nested more than {} deep", kDeepestNesting);
    if (event == Json::parse_event_t::object_start) keys.emplace_back();
    if (event == Json::parse_event_t::object_end) keys.pop_back();
    if (event == Json::parse_event_t::key) {
      const auto& key = parsed.get_ref<const std::string&>();
      if (std::ranges::contains(keys.back(), key)) Fail("an object has the key {:?} twice", key);
      keys.back().push_back(key);
    }
    return true;
  };
  try {
    return Json::parse(text, check, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    std::string_view message = error.what();
    message.remove_prefix(message.find(' ') + 1);  // "[json.exception.parse_error.101]"
    Fail("bad JSON: {}", Printable(Head(message, kLongestParserMessage)));
  }
}

bool IsPlainJson(std::string_view text) { return Json::accept(text); }

JsonInput JsonInput::operator[](std::string_view key) const {
  std::optional<JsonInput> member = Find(key);
  if (!member) Refuse(StrFormat("lacks the key {:?}", key));
  return *std::move(member);
}

std::optional<JsonInput> JsonInput::Find(std::string_view key) const {
  Expect(json_->is_object(), "an object");
  const auto member = json_->find(key);
  if (member == json_->end()) return std::nullopt;
  return JsonInput(*member, (path_.empty() ? "" : path_ + '.') + std::string(key));
}

std::vector<std::string> JsonInput::Keys() const {
  Expect(json_->is_object(), "an object");
  std::vector<std::string> keys;
  for (const auto& member : json_->items()) keys.push_back(member.key());
  return keys;
}

void JsonInput::AllowKeys(std::initializer_list<std::string_view> allowed) const {
  for (const std::string& key : Keys()) {
    if (std::ranges::contains(allowed, key)) continue;
    Refuse(StrFormat("has the unknown key {:?}; the keys are {:n}", key, std::span(allowed)));
  }
}

std::vector<JsonInput> JsonInput::Items() const {
  Expect(json_->is_array(), "a list");
  std::vector<JsonInput> items;
  for (const Json& item : *json_) {
    items.emplace_back(item, StrFormat("{}[{}]", path_, items.size()));
  }
  return items;
}

bool JsonInput::IsNull() const { return json_->is_null(); }

bool JsonInput::IsText() const { return json_->is_string(); }

bool JsonInput::Flag() const {
  Expect(json_->is_boolean(), "true or false");
  return json_->get<bool>();
}

int64_t JsonInput::Count() const {
  Expect(json_->is_number_integer() && json_->get<int64_t>() >= 0, "a whole number from 0 up");
  return json_->get<int64_t>();
}

double JsonInput::Real() const {
  Expect(json_->is_number(), "a number");
  return json_->get<double>();
}

std::string JsonInput::Text() const {
  Expect(json_->is_string(), "text in double quotes");
  return json_->get<std::string>();
}

size_t JsonInput::Choice(std::span<const std::string_view> names) const {
  const auto name = std::ranges::find(names, Text());
  Expect(name != names.end(), StrFormat("one of {:n}", names));
  return name - names.begin();
}

void JsonInput::CheckVersion(int newest) const {
  const JsonInput version = (*this)["schema_version"];
  if (version.Count() > newest) {
    Fail("it has format version {}, and this Lockstep reads up to version {}; upgrade Lockstep",
         version.Count(), newest);
  }
  version.Expect(version.Count() >= 1, "1 or more");
}

void JsonInput::Refuse(std::string_view complaint) const {
  Fail("{} {}", path_.empty() ? "the top level" : path_, complaint);
}

void JsonInput::Expect(bool holds, std::string_view expected) const {
  if (holds) return;
  Refuse(
      StrFormat("should be {}, but is {}", expected, Head(CompactText(*json_), kLongestQuotation)));
}

}  // namespace lockstep
