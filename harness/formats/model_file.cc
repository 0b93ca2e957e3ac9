#include "harness/formats/model_file.h"

#include <algorithm>
#include <cctype>
#include <set>
#include <utility>

#include "harness/process/forked_call.h"
#include "harness/process/limits.h"
#include "read_model_generated.h"
#include "reference/evaluation/domain.h"
#include "reference/evaluation/evaluate.h"
#include "runtime_under_test/converters/common/importer.h"
#include "specs/io/case_folder.h"
#include "specs/io/files.h"
#include "specs/io/lsir.h"
#include "specs/io/npy.h"

namespace lockstep {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

// The graph's, the shared one, and two in a target that loads them.
constexpr uint64_t kCopiesOfWeights = 4;

// What a file is, by some bytes near its start.
struct Magic {
  size_t offset;
  std::string_view bytes;
  std::string_view what;
  // Those under which it is a model.
  std::vector<std::string_view> extensions;
};

const Magic* MagicOf(ByteView file) {
  static const std::vector<Magic> kMagics = {
      {0, kLfsPointerStart, kLfsPointer},
      {0, kNpyMagic, "a NumPy array, not a model"},
      {0, "\x89HDF", "an HDF5 file; export the Keras model as TFLite or ONNX"},
      {0, "\x1f\x8b", "compressed with gzip; unpack it first"},
      {0, "<!DOCTYPE", "a web page; download the raw file"},
      {0, "<!doctype", "a web page; download the raw file"},
      {0, "<html", "a web page; download the raw file"},
      {0, "\x80\x02\x8a\x0a",
       "a torch.save checkpoint, which holds weights but no graph; load it in Python, and save the "
       "model with torch.export.save (.pt2) or torch.jit.save (.pt)"},
      {0, "PK\x03\x04"sv, "a ZIP archive, as PyTorch's are", {".pt", ".pth", ".pt2"}},
      {4, "LSIR", "a Lockstep graph", {".lsir"}},
      {4, "TFL3", "a TFLite model", {".tflite"}},
      {4, "CIR0", "a Circle model", {".circle"}},
      {4, "MSL1", "a MindSpore Lite model", {".ms"}},
      {4, "MSL2", "a MindSpore Lite model", {".ms"}},
  };
  const std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());
  const auto magic = std::ranges::find_if(kMagics, [&](const Magic& each) {
    return text.substr(std::min(each.offset, text.size())).starts_with(each.bytes);
  });
  return magic == kMagics.end() ? nullptr : &*magic;
}

std::set<std::string> ExtensionsWith(auto Format::* function) {
  std::set<std::string> extensions;
  for (const Format& format : Formats()) {
    if (format.*function) extensions.insert_range(format.extensions);
  }
  return extensions;
}

std::vector<std::string> ModelsNamed(const fs::path& folder, std::string_view stem) {
  std::vector<std::string> names;
  for (const fs::path& file : fs::directory_iterator(folder)) {
    if (file.stem() == stem && FormatOfName(file) != nullptr) names.push_back(file.filename());
  }
  return names;
}

auto NamingModel(const fs::path& path, auto load) {
  try {
    return load();
  } catch (const Error& error) {
    Fail("cannot load {:?}: {}", path.native(), std::string_view(error.what()));
  } catch (const std::bad_alloc&) {
    Fail("cannot load {:?}: it ran out of memory", path.native());
  }
}

// Before anything makes up the inputs, or computes the results.
void CheckByteCounts(const Graph& graph, uint64_t external_size) {
  int64_t constants = 0;
  int64_t inputs = 0;
  for (const Value& value : graph.values()) {
    CheckByteCount(value.type.byte_size(), "a tensor");
    if (!value.producer) (value.constant ? constants : inputs) += value.type.byte_size();
  }
  CheckByteCount(constants - std::min<uint64_t>(constants, external_size), "its constants");
  CheckByteCount(inputs, "its inputs");
}

Bytes EncodeReadModel(const runtime::Model& model) {
  flatbuffers::FlatBufferBuilder out;
  const auto put = [&](const Bytes& bytes) {
    out.ForceVectorAlignment(bytes.size(), 1, alignof(std::max_align_t));
    return out.CreateVector(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  };
  out.Finish(wire::CreateReadModel(out, put(EncodeGraph(model.graph)),
                                   out.CreateVectorOfStrings(model.notes),
                                   put(EncodeTensors(model.example_inputs))));
  const auto* first = reinterpret_cast<const std::byte*>(out.GetBufferPointer());
  return {first, first + out.GetSize()};
}

runtime::Model DecodeReadModel(const Bytes& message) {
  const auto view = [](const flatbuffers::Vector<uint8_t>* bytes) {
    return std::as_bytes(std::span(bytes->data(), bytes->size()));
  };
  const auto& sent = *flatbuffers::GetRoot<wire::ReadModel>(message.data());
  runtime::Model model = {.graph = DecodeGraph(view(sent.graph())),
                          .example_inputs = DecodeTensors(view(sent.example_inputs()))};
  for (const flatbuffers::String* note : *sent.notes()) model.notes.push_back(note->str());
  return model;
}

}  // namespace

std::string LowerCaseExtension(const fs::path& path) {
  std::string extension = path.extension();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return extension;
}

const Format* FormatOfName(const fs::path& path) {
  const auto format = std::ranges::find_if(Formats(), [&](const Format& each) {
    return std::ranges::contains(each.extensions, LowerCaseExtension(path));
  });
  return format == Formats().end() ? nullptr : &*format;
}

fs::path ModelFileOf(const fs::path& path) {
  if (!fs::is_directory(path)) return path;
  const bool has_graph = fs::exists(path / kModelFileName);
  std::vector<std::string> names = ModelsNamed(path, has_graph ? kOriginalStem : "model");
  if (has_graph && names.empty()) return path / kModelFileName;
  if (names.empty()) {
    Fail("{:?} is no case folder: it holds no model.lsir, model.onnx or the like", path.native());
  }
  std::ranges::sort(names);
  if (names.size() > 1) Fail("{:?} holds {:n:s}; name one of them", path.native(), names);
  return path / names.front();
}

ModelFile::ModelFile(fs::path path, const std::string& signature)
    : path_(std::move(path)), bytes_(ReadFile(path_)), format_(FormatOfName(path_)) {
  if (bytes_.empty()) Fail("cannot load {:?}: the file is empty", path_.native());
  const Magic* magic = MagicOf(bytes_);
  if (magic && magic->extensions.empty()) {
    Fail("cannot load {:?}: it is {}", path_.native(), magic->what);
  }
  // If the extension is unknown, go by the contents.
  if (magic && !format_ && magic->extensions.size() == 1) {
    format_ = FormatOfName(StrFormat("model{}", magic->extensions.front()));
  } else if (magic != nullptr &&
             !std::ranges::contains(magic->extensions, LowerCaseExtension(path_))) {
    Fail("cannot load {:?}: it is {}, so its name should end in {:n:s}", path_.native(),
         magic->what, magic->extensions);
  }
  if (!format_ || !format_->read) {
    Fail("cannot load {:?}: a model's name ends in one of {:n:s}", path_.native(),
         ExtensionsWith(&Format::read));
  }
  if (!signature.empty()) {
    bytes_ = NamingModel(path_, [&] {
      if (!format_->with_signature) Fail("--signature is for TFLite and Circle files");
      return format_->with_signature(bytes_, signature);
    });
  }
  if (format_->size_of_external_data) {
    external_size_ = NamingModel(path_, [&] { return format_->size_of_external_data(bytes_); });
  }
}

std::pair<Bytes, fs::path> ModelFile::Contents() const {
  if (external_size_ == 0) return {bytes_, {}};
  Bytes whole = format_->with_external_data(bytes_, folder());
  if (whole.empty()) return {bytes_, folder()};
  return {std::move(whole), {}};
}

runtime::Model ModelFile::Read(GivenInputs& inputs, bool only_inputs,
                               decltype(runtime::ReadOptions::run_file) run_file,
                               std::span<const std::vector<Tensor>> earlier_steps) const {
  runtime::ReadOptions options = {.folder = folder(),
                                  .only_inputs = only_inputs,
                                  .run_file = std::move(run_file),
                                  .compute = ComputeOnReference,
                                  .earlier_steps = earlier_steps};
  if (!inputs.empty()) options.ask = std::bind_front(&GivenInputs::Ask, &inputs);
  return ReadWith(options, inputs.advice());
}

runtime::Model ModelFile::Read(decltype(runtime::ReadOptions::ask) ask) const {
  return ReadWith({.folder = folder(), .ask = std::move(ask), .compute = ComputeOnReference}, "");
}

// The advice may change while the model is read.
runtime::Model ModelFile::ReadWith(const runtime::ReadOptions& options,
                                   const std::string& advice) const {
  const auto read = [&] {
    try {
      runtime::Model model = format_->read(bytes_, options);
      CheckByteCounts(model.graph, external_size_);
      return model;
    } catch (const runtime::UnsupportedModel&) {
      throw;
    } catch (const Error& error) {
      Fail("{}{}", std::string_view(error.what()), advice);
    }
  };
  return NamingModel(path_, [&]() -> runtime::Model {
    RequireMemory(kCopiesOfWeights * size(), "it");
    if (!format_->is_program) return read();
    return DecodeReadModel(
        WithProgramLimits(*format_, bytes_, [&] { return EncodeReadModel(read()); }));
  });
}

void ModelFile::RefuseIfUnsupported() const {
  const auto attempt = [&] {
    try {
      format_->read(bytes_, {.folder = folder()});
    } catch (const runtime::UnsupportedModel&) {
      throw;
    } catch (const Error&) {
      // This error may go away once inputs are given.
      return Bytes();
    }
    return Bytes();
  };
  NamingModel(path_, [&] {
    return format_->is_program ? WithProgramLimits(*format_, bytes_, attempt) : attempt();
  });
}

Bytes WithProgramLimits(const Format& format, ByteView file, const std::function<Bytes()>& work) {
  format.load_libraries();
  return CallInFork({kMaxProgramBytes + kMaxProgramBytesPerFileByte * std::ssize(file)}, work);
}

const Format& FormatToWrite(const fs::path& path) {
  const Format* format = FormatOfName(path);
  if (format && format->write) return *format;
  Fail("cannot write {:?}: the name must end in one of {:n:s}", path.native(),
       ExtensionsWith(&Format::write));
}

}  // namespace lockstep
