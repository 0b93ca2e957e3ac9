#include <dlfcn.h>
#include <sys/mman.h>

// The library is loaded by its path, so that users can test a build of their own.
#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "harness/process/descriptor.h"
#include "harness/targets/foreign_targets.h"
#include "harness/targets/guarded_blocks.h"

namespace lockstep {
namespace {

// Each version of the interface only adds to the one before, and this has all that is called here.
constexpr int kOldestOrtApi = 23;
constexpr std::string_view kOptimizerPass = "graph_optimization";
constexpr std::string_view kReusePass = "buffer_reuse";

// ONNX Runtime's log names its passes, but not the rules that two of them apply, which can also be
// switched off by name.
constexpr std::string_view kOrtRules =
    "CastElimination ClipQuantRewrite ConvAddFusion ConvBNFusion ConvMulFusion DivMulFusion "
    "EliminateDropout EliminateIdentity EliminateSlice ExpandElimination FuseReluClip "
    "GemmSumFusion "
    "GemmTransposeFusion MatMul_BatchNormalization_Fusion NoopElimination NotWhereFusion "
    "Pad_Fusion "
    "PreShapeNodeElimination ReluQuantRewrite UnsqueezeElimination";
// Some passes run a second time under a longer name, once nodes have their provider.
constexpr std::string_view kSecondRun = "_CPUExecutionProvider";
// These rewrite what stands between operators, whichever those are.
constexpr auto kOptimizersOfAnyOperator = std::to_array<std::string_view>(
    {"DoubleQDQPairsRemover", "FuseFp16InitializerToFp32NodeTransformer"});

constexpr std::array kOrtLevels = {ORT_DISABLE_ALL, ORT_ENABLE_BASIC, ORT_ENABLE_EXTENDED,
                                   ORT_ENABLE_ALL};

// The header that is built against predates it. The numbers follow those of float4, uint2 and int2.
constexpr auto kOrtE8M0 = static_cast<ONNXTensorElementDataType>(26);

constexpr ByDType<ONNXTensorElementDataType> kOrtTypes = {
    {DType::kBool, ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL},
    {DType::kI4, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT4},
    {DType::kI8, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8},
    {DType::kI16, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16},
    {DType::kI32, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32},
    {DType::kI64, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64},
    {DType::kU4, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT4},
    {DType::kU8, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8},
    {DType::kU16, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16},
    {DType::kU32, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32},
    {DType::kU64, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64},
    {DType::kF16, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16},
    {DType::kBF16, ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16},
    {DType::kF32, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT},
    {DType::kF64, ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE},
    {DType::kC64, ONNX_TENSOR_ELEMENT_DATA_TYPE_COMPLEX64},
    {DType::kC128, ONNX_TENSOR_ELEMENT_DATA_TYPE_COMPLEX128},
    {DType::kI2, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT2},
    {DType::kU2, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT2},
    {DType::kF4E2M1, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT4E2M1},
    {DType::kF8E4M3FN, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E4M3FN},
    {DType::kF8E4M3FNUZ, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E4M3FNUZ},
    {DType::kF8E5M2, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E5M2},
    {DType::kF8E5M2FNUZ, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E5M2FNUZ},
    {DType::kF8E8M0, kOrtE8M0}};

// In a wheel, the library's name ends in its release. So the folder that holds it may be named.
std::string OrtLibraryAt(const std::string& path) {
  std::error_code no_folder;
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(path, no_folder)) {
    if (file.filename().native().starts_with("libonnxruntime.so")) return file;
  }
  return path;
}

// Returns its version.
std::string LoadOnnxRuntime(const std::string& library) {
  void* handle = dlopen(OrtLibraryAt(library).c_str(), RTLD_LAZY | RTLD_LOCAL);
  void* entry = handle ? dlsym(handle, "OrtGetApiBase") : nullptr;
  if (!entry) Fail("cannot load ONNX Runtime: {}", std::string(dlerror()));
  const OrtApiBase* base = reinterpret_cast<decltype(&OrtGetApiBase)>(entry)();
  const OrtApi* api = base->GetApi(kOldestOrtApi);
  if (!api) Fail("{:?} is older than ONNX Runtime 1.{}", library, kOldestOrtApi);
  Ort::InitApi(api);
  return base->GetVersionString();
}

Tensor FromOrt(const Ort::Value& value) {
  const Ort::TensorTypeAndShapeInfo info = value.GetTensorTypeAndShapeInfo();
  const std::optional<DType> dtype = kOrtTypes.Find(info.GetElementType());
  if (!dtype) Fail("it gave a tensor of ONNX type {}", +info.GetElementType());
  const TensorType type = {*dtype, info.GetShape()};
  return {type,
          {static_cast<const std::byte*>(value.GetTensorRawData()),
           static_cast<size_t>(type.byte_size())}};
}

std::vector<const char*> PointersTo(const std::vector<std::string>& names) {
  return {std::from_range, names | std::views::transform(&std::string::c_str)};
}

class GuardedOrtAllocator : public OrtAllocator {
 public:
  GuardedOrtAllocator() : OrtAllocator{kOldestOrtApi} {
    Alloc = [](OrtAllocator* /*self*/, size_t size) { return GuardedBlocks::Allocate(size); };
    Free = [](OrtAllocator* self, void* block) {
      static_cast<GuardedOrtAllocator*>(self)->blocks.Free(block);
    };
    Info = [](const OrtAllocator* self) -> const OrtMemoryInfo* {
      return static_cast<const GuardedOrtAllocator*>(self)->memory;
    };
  }

  GuardedBlocks blocks;
  Ort::MemoryInfo memory = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
};

Ort::SessionOptions SessionOptionsFor(const PrepareOptions& wanted, size_t level) {
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(wanted.threads);
  // Campaigns are parallel across cases, and have no core to spare for a thread that only waits.
  if (!wanted.stopwatch) options.AddConfigEntry("session.intra_op.allow_spinning", "0");
  if (wanted.guard_memory) {
    options.DisableCpuMemArena().DisableMemPattern();
    options.AddConfigEntry("session.use_env_allocators", "1");
  }
  if (!wanted.original_folder.empty()) {
    options.AddConfigEntry("session.model_external_initializers_file_folder_path",
                           wanted.original_folder.c_str());
  }
  std::string optimizers;
  for (const std::string& pass : wanted.disabled_passes) {
    if (pass == kOptimizerPass) level = 0;
    // There is no switch for it, but a plan for parallel nodes shares no buffers.
    if (pass == kReusePass) {
      options.SetExecutionMode(ORT_PARALLEL).SetInterOpNumThreads(2);
      options.AddConfigEntry("session.inter_op.allow_spinning", "0");
    }
    optimizers += StrFormat("{0};{0}{1};", pass, kSecondRun);
  }
  if (level > 0 && !optimizers.empty()) {
    options.AddConfigEntry("optimization.disable_specified_optimizers", optimizers.c_str());
  }
  options.SetGraphOptimizationLevel(kOrtLevels[level]);
  return options;
}

// Reads lines such as "GraphTransformer ConstantFolding modified: 1 with status: OK".
void NotePass(void* passes, OrtLoggingLevel /*level*/, const char* /*category*/, const char* /*id*/,
              const char* /*place*/, const char* message) {
  constexpr std::string_view kStart = "GraphTransformer ";
  std::string_view line = message;
  if (!line.starts_with(kStart) || !line.contains(" modified: ")) return;
  line.remove_prefix(kStart.size());
  const std::string name(line.substr(0, std::min(line.find(' '), line.find(kSecondRun))));
  (*static_cast<PassResults*>(passes))[name] |= line.contains(" modified: 1");
}

// The session may log for as long as it lives, so `passes` must outlive it.
Ort::Session OpenSession(Ort::Env& environment, ByteView file, const PrepareOptions& wanted,
                         size_t level, PassResults& passes) {
  Ort::SessionOptions options = SessionOptionsFor(wanted, level);
  if (!wanted.stopwatch) {
    Ort::ThrowOnError(Ort::GetApi().SetUserLoggingFunction(options, NotePass, &passes));
    options.SetLogSeverityLevel(ORT_LOGGING_LEVEL_INFO);
  }
  if (!wanted.reload_optimized) return {environment, file.data(), file.size(), options};
  const Descriptor saved(memfd_create("optimized", MFD_CLOEXEC));
  const std::string path = StrFormat("/proc/self/fd/{}", saved.get());
  options.SetOptimizedModelFilePath(path.c_str());
  const Ort::Session saving(environment, file.data(), file.size(), options);
  // As its manual says to load such a file.
  return {environment, path.c_str(), SessionOptionsFor(wanted, 0)};
}

// ONNX Runtime has no error code for a lack of memory.
auto WithBadAllocRestored(auto work) try { return work(); } catch (const Ort::Exception& error) {
  if (std::string_view(error.what()).contains("std::bad_alloc")) throw std::bad_alloc();
  throw;
}

class OrtRun : public Executable {
 public:
  OrtRun(Ort::Env& environment, ByteView file, size_t level, GuardedOrtAllocator& allocator,
         const PrepareOptions& options)
      : session_(OpenSession(environment, file, options, level, passes_)),
        allocator_(allocator),
        stopwatch_(options.stopwatch),
        runs_left_(options.runs) {}

  std::vector<Tensor> Run(std::span<const Tensor> inputs) override {
    std::vector<Tensor> outputs = WithBadAllocRestored([&] { return Infer(inputs); });
    // An overrun shows when its block is freed, and the session holds some blocks.
    if (--runs_left_ == 0) session_ = Ort::Session(nullptr);
    if (allocator_.blocks.TakeOverrun()) throw TargetBroken("wrote past the end of a tensor");
    return outputs;
  }

  PassResults Passes() const override { return passes_; }

 private:
  std::vector<Tensor> Infer(std::span<const Tensor> inputs) {
    std::vector<Ort::Value> feeds;
    feeds.reserve(inputs.size());
    for (const Tensor& input : inputs) {
      feeds.push_back(Ort::Value::CreateTensor(
          allocator_.memory, const_cast<std::byte*>(input.bytes().data()), input.bytes().size(),
          input.shape().data(), input.shape().size(), kOrtTypes[input.dtype()]));
    }
    if (input_names_.size() != feeds.size()) Fail("it takes {} inputs", input_names_.size());
    const auto run = [&] {
      return session_.Run(Ort::RunOptions(), PointersTo(input_names_).data(), feeds.data(),
                          feeds.size(), PointersTo(output_names_).data(), output_names_.size());
    };
    if (stopwatch_) stopwatch_->Time(run);
    const std::vector<Ort::Value> outputs = run();
    return {std::from_range, outputs | std::views::transform(FromOrt)};
  }

  PassResults passes_;
  Ort::Session session_;
  std::vector<std::string> input_names_ = session_.GetInputNames();
  std::vector<std::string> output_names_ = session_.GetOutputNames();
  GuardedOrtAllocator& allocator_;
  Stopwatch* stopwatch_;
  int runs_left_;
};

class OnnxRuntimeTarget final : public FileTarget {
 public:
  OnnxRuntimeTarget(const std::string& library, size_t level)
      : FileTarget(FindFormat("onnx")), version_(LoadOnnxRuntime(library)), level_(level) {
    environment_.DisableTelemetryEvents();
    environment_.RegisterAllocator(&allocator_);
    WarmUp();
  }

  TargetInfo Describe() const override {
    TargetInfo info = FileTarget::Describe();
    info.version = StrFormat("{}, optimisation {}", version_, kOnnxRuntimeLevels[level_]);
    info.passes = {{std::string(kReusePass), false}};
    if (level_ == 0) return info;
    info.passes.push_back({std::string(kOptimizerPass)});
    std::set<std::string> names(std::from_range, std::views::keys(logged_passes_));
    std::erase_if(names,
                  [](const std::string& name) { return name.ends_with("RuleBasedTransformer"); });
    for (const auto rule : std::views::split(kOrtRules, ' ')) names.emplace(std::from_range, rule);
    for (const std::string& name : names)
      info.passes.push_back({name, !std::ranges::contains(kOptimizersOfAnyOperator, name)});
    return info;
  }

  bool ReadsOtherFiles() const override { return true; }

  std::unique_ptr<Executable> LoadFile(ByteView file, const PrepareOptions& options) override {
    // Forget any overrun from an earlier run that threw.
    allocator_.blocks.TakeOverrun();
    return WithBadAllocRestored(
        [&] { return std::make_unique<OrtRun>(environment_, file, level_, allocator_, options); });
  }

 private:
  // The first session builds tables, which every fork of this process would else build again.
  void WarmUp() {
    GraphBuilder builder;
    const ValueId y = builder.Add(Op::kNeg, {builder.AddConstant(Tensor({DType::kF32}))});
    const Graph graph = std::move(builder).Build({y});
    const std::unique_ptr<Executable> loaded = Prepare(graph, {.guard_memory = true});
    loaded->Run({});
    logged_passes_ = loaded->Passes();
  }

  std::string version_;
  size_t level_;
  PassResults logged_passes_;
  GuardedOrtAllocator allocator_;
  Ort::Env environment_{ORT_LOGGING_LEVEL_FATAL};
};

}  // namespace

std::unique_ptr<FileTarget> CreateOnnxRuntimeTarget(const std::string& library, size_t level) {
  return std::make_unique<OnnxRuntimeTarget>(library, level);
}

}  // namespace lockstep
