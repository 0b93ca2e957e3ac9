#include "tests/fuzzers/mutators.h"

#include <google/protobuf/unknown_field_set.h>
#include <zip.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <random>
#include <ranges>

#include "harness/formats/zip_archive.h"
#include "specs/io/npy.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

namespace lockstep::fuzzers {
namespace {

using Archive = std::vector<std::pair<std::string, Bytes>>;

std::string Zipped(const Archive& entries, bool deflate) {
  zip_source_t* file = zip_source_buffer_create(nullptr, 0, 0, nullptr);
  zip_source_keep(file);
  zip_t* archive = zip_open_from_source(file, ZIP_TRUNCATE, nullptr);
  for (const auto& [name, bytes] : entries) {
    zip_source_t* entry = zip_source_buffer(archive, bytes.data(), bytes.size(), 0);
    const int64_t index = zip_file_add(archive, name.c_str(), entry, ZIP_FL_OVERWRITE);
    if (index < 0) zip_source_free(entry);
    zip_set_file_compression(archive, index, deflate ? ZIP_CM_DEFLATE : ZIP_CM_STORE, 0);
  }
  zip_close(archive);
  zip_stat_t facts;
  zip_source_stat(file, &facts);
  std::string zipped(facts.size, 0);
  zip_source_open(file);
  zip_source_read(file, zipped.data(), zipped.size());
  zip_source_close(file);
  zip_source_free(file);
  return zipped;
}

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  std::string Blindly(std::string input) {
    const size_t size = input.size();
    input.resize(size + 1 + Below(64));
    input.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(input.data()), size, input.size()));
    return input;
  }

  std::string FlatBuffer(std::string input) {
    const size_t width = std::array{1, 2, 4, 4, 4, 8}[Below(6)];
    if (input.size() < width || OneIn(8)) return Blindly(input);
    const int64_t number = Edge();
    std::memcpy(&input[Below(input.size() / width) * width], &number, width);
    return input;
  }

  // NOLINTNEXTLINE(misc-no-recursion): into one field of each nested message.
  std::string Protobuf(const std::string& input) {
    using google::protobuf::UnknownField;
    google::protobuf::UnknownFieldSet fields;
    if (!fields.ParseFromString(input) || fields.empty() || OneIn(50)) return Blindly(input);
    // The longer of two, or most of a model would seldom be reached.
    const auto length = [&](int k) {
      const UnknownField& field = fields.field(k);
      const bool has_length = field.type() == UnknownField::TYPE_LENGTH_DELIMITED;
      return has_length ? field.length_delimited().size() : 8;
    };
    const auto draw = [&] { return static_cast<int>(Below(fields.field_count())); };
    const int chosen = std::ranges::max(draw(), draw(), {}, length);
    UnknownField& field = *fields.mutable_field(chosen);
    if (OneIn(12)) {
      fields.DeleteSubrange(chosen, 1);
    } else if (OneIn(12)) {
      fields.AddField(UnknownField(field));
    } else if (field.type() == UnknownField::TYPE_LENGTH_DELIMITED) {
      const std::string part(field.length_delimited());
      field.set_length_delimited(OneIn(6) ? FlatBuffer(part) : Protobuf(part));
    } else if (field.type() == UnknownField::TYPE_VARINT) {
      field.set_varint(Edge());
    } else if (field.type() == UnknownField::TYPE_FIXED32) {
      field.set_fixed32(static_cast<uint32_t>(Edge()));
    }
    std::string output;
    return fields.SerializeToString(&output) ? output : input;
  }

  std::string Text(std::string input) {
    constexpr std::string_view kDigits = "-.0123456789";
    constexpr std::string_view kLetters =
        "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ012";
    if (OneIn(8)) return Blindly(input);
    if (OneIn(2)) {
      const auto [start, size] = Run(input, kDigits);
      constexpr std::array kOthers = {"", "0.5", "1e39", "1e-46", "[]", "None", "null", "1, 1"};
      return input.replace(start, size, OneIn(6) ? OneOf(kOthers) : std::to_string(Edge()));
    }
    // A word or a line is dropped, or gives way to another, or gets another before it.
    const bool of_words = OneIn(2);
    const auto piece = [&] { return of_words ? Run(input, kLetters) : Line(input); };
    const auto [from, length] = piece();
    const auto [start, size] = piece();
    return input.replace(start, OneIn(3) ? 0 : size, OneIn(4) ? "" : input.substr(from, length));
  }

  // Of PyTorch's archives, only the entries that reach our readers: LibTorch parses the rest.
  std::string Zip(const std::string& input) {
    if (input.starts_with(kNpyMagic)) return Text(input);
    if (!input.starts_with("PK")) return Protobuf(input);
    Archive entries;
    try {
      entries = Unzip(std::as_bytes(std::span(input)));
    } catch (const Error&) {
      return Blindly(input);
    }
    std::vector<Bytes*> parsed;
    for (auto& [name, bytes] : entries) {
      if (name.ends_with(".npy") && OneIn(4)) return FlatBuffer(input);
      const bool is_ours =
          name.ends_with(".py") || name.ends_with(".json") || name.ends_with("npy");
      if (is_ours) parsed.insert(parsed.end(), bytes.size() / 256 + 1, &bytes);
    }
    if (parsed.empty()) return Blindly(input);
    Bytes& entry = *OneOf(parsed);
    const std::string text = Text({reinterpret_cast<const char*>(entry.data()), entry.size()});
    entry.assign_range(std::as_bytes(std::span(text)));
    return Zipped(entries, entries.front().first.ends_with(".npy") && OneIn(2));
  }

 private:
  size_t Below(size_t count) { return random_() % std::max<size_t>(count, 1); }
  bool OneIn(size_t count) { return Below(count) == 0; }
  auto OneOf(const auto& items) -> std::ranges::range_value_t<decltype(items)> {
    return items[Below(items.size())];
  }

  // A small number, one at the end of an integer type, or the bits of an unusual float.
  int64_t Edge() {
    if (OneIn(2)) return static_cast<int64_t>(Below(OneIn(4) ? 200 : 12)) - 3;
    if (OneIn(6)) return OneOf(std::array<int64_t, 4>{0x7f800000, 0x7fc00000, 0x7f7fffff, 1 << 23});
    const uint64_t near =
        (uint64_t{1} << OneOf(std::array{7, 15, 16, 30, 31, 31, 32, 62, 63, 63})) - Below(2);
    return static_cast<int64_t>(OneIn(3) ? -near : near);
  }

  // Each gives the start and the size of one, chosen at random.
  std::pair<size_t, size_t> Run(std::string_view text, std::string_view characters) {
    const size_t inside = text.find_first_of(characters, Below(text.size()));
    if (inside == std::string_view::npos) return {0, 0};
    const size_t start = text.find_last_not_of(characters, inside) + 1;
    return {start, std::min(text.find_first_not_of(characters, inside), text.size()) - start};
  }
  std::pair<size_t, size_t> Line(std::string_view text) {
    const size_t start = text.rfind('\n', Below(text.size())) + 1;
    return {start, text.substr(start).find('\n') + 1};
  }

  std::minstd_rand random_;
};

}  // namespace

std::string Mutated(std::string input, Syntax syntax, unsigned seed) {
  Mutator mutator(seed);
  switch (syntax) {
    case Syntax::kFlatBuffer:
      return mutator.FlatBuffer(std::move(input));
    case Syntax::kProtobuf:
      return mutator.Protobuf(input);
    case Syntax::kText:
      return mutator.Text(std::move(input));
    case Syntax::kZip:
      return mutator.Zip(input);
  }
  std::unreachable();
}

}  // namespace lockstep::fuzzers
