#include <dlfcn.h>

// The library is loaded by its path, so that users can test a build of their own.
#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <ranges>

#include "harness/targets/foreign_targets.h"
#include "harness/targets/guarded_blocks.h"

namespace lockstep {
namespace {

// Each version of the interface only adds to the one before, and this has all that is called here.
constexpr int kOldestOrtApi = 23;
constexpr std::string_view kOptimizerPass = "graph_optimization";
constexpr std::string_view kReusePass = "buffer_reuse";

// By position in kOnnxRuntimeLevels: the optimisers that each level adds, by the names under which
// ONNX Runtime can switch them off.
constexpr auto kOrtOptimizers = std::to_array<std::string_view>({
    "",
    "CastElimination ClipQuantRewrite CommonSubexpressionElimination ConstantFolding "
    "ConstantSharing ConvAddFusion ConvBNFusion ConvMulFusion DivMulFusion DoubleQDQPairsRemover "
    "EliminateDropout EliminateIdentity EliminateSlice ExpandElimination FuseReluClip GeluFusionL1 "
    "GemmSumFusion GemmTransposeFusion LayerNormFusionL1 MatMulAddFusion "
    "MatMul_BatchNormalization_Fusion NoopElimination NotWhereFusion Pad_Fusion "
    "PreShapeNodeElimination QDQPropagationTransformer ReluQuantRewrite ReshapeFusion "
    "TransposeOptimizer UnsqueezeElimination WeightBiasQuantization WhereDummyDq",
    "BiasGeluFusion ConvActivationFusion FastGeluFusion GatherSliceToSplitFusion "
    "GatherToSliceFusion GeluFusionL2 GemmActivationFusion LayerNormFusionL2 "
    "MatMulIntegerToFloatFusion MatMulScaleFusion MatmulTransposeFusion QDQFinalCleanupTransformer "
    "QDQS8ToU8Transformer QDQSelectorActionTransformer QuickGeluFusion SimplifiedLayerNormFusion "
    "SkipLayerNormFusion",
    "ConvAddActivationFusion FuseFp16InitializerToFp32NodeTransformer NchwcTransformer "
    "NhwcTransformer",
});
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
    // Some run a second time, once nodes have their provider.
    optimizers += StrFormat("{0};{0}_CPUExecutionProvider;", pass);
  }
  if (level > 0 && !optimizers.empty()) {
    options.AddConfigEntry("optimization.disable_specified_optimizers", optimizers.c_str());
  }
  options.SetGraphOptimizationLevel(kOrtLevels[level]);
  return options;
}

// ONNX Runtime has no error code for a lack of memory.
auto WithBadAllocRestored(auto work) try { return work(); } catch (const Ort::Exception& error) {
  if (std::string_view(error.what()).contains("std::bad_alloc")) throw std::bad_alloc();
  throw;
}

class OrtRun : public Executable {
 public:
  OrtRun(Ort::Session session, GuardedOrtAllocator& allocator, const PrepareOptions& options)
      : session_(std::move(session)),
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
    if (level_ > 0) info.passes.push_back({std::string(kOptimizerPass)});
    for (std::string_view names : std::span(kOrtOptimizers).first(level_ + 1)) {
      for (const auto piece : std::views::split(names, ' ')) {
        const std::string name(std::from_range, piece);
        info.passes.push_back({name, !std::ranges::contains(kOptimizersOfAnyOperator, name)});
      }
    }
    return info;
  }

  bool ReadsOtherFiles() const override { return true; }

  std::unique_ptr<Executable> LoadFile(ByteView file, const PrepareOptions& options) override {
    // Forget any overrun from an earlier run that threw.
    allocator_.blocks.TakeOverrun();
    return WithBadAllocRestored([&] {
      return std::make_unique<OrtRun>(
          Ort::Session(environment_, file.data(), file.size(), SessionOptionsFor(options, level_)),
          allocator_, options);
    });
  }

 private:
  // The first session builds tables, which every fork of this process would else build again.
  void WarmUp() {
    GraphBuilder builder;
    const ValueId y = builder.Add(Op::kNeg, {builder.AddConstant(Tensor({DType::kF32}))});
    Prepare(std::move(builder).Build({y}), {.guard_memory = true})->Run({});
  }

  std::string version_;
  size_t level_;
  GuardedOrtAllocator allocator_;
  Ort::Env environment_{ORT_LOGGING_LEVEL_FATAL};
};

}  // namespace

std::unique_ptr<FileTarget> CreateOnnxRuntimeTarget(const std::string& library, size_t level) {
  return std::make_unique<OnnxRuntimeTarget>(library, level);
}

}  // namespace lockstep
