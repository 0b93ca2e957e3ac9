#include "runtime_under_test/nnapi/library/handles.h"
#include "runtime_under_test/nnapi/reader/validate.h"

struct ANeuralNetworksDevice {
  const char* name;
  const char* version;
};

namespace lockstep::runtime::nnapi {
namespace {

ANeuralNetworksDevice the_device = {"lockstep-simd", LOCKSTEP_VERSION};

}  // namespace

void CheckDevices(const ANeuralNetworksDevice* const* devices, uint32_t count) {
  RequireNotNull(devices);
  for (const ANeuralNetworksDevice* device : std::span(devices, count)) RequireNotNull(device);
  if (count != 1 || devices[0] != &the_device) Fail("the list must hold the one device, once");
}

}  // namespace lockstep::runtime::nnapi

using namespace lockstep::runtime::nnapi;

int64_t ANeuralNetworks_getRuntimeFeatureLevel() { return kFeatureLevel8; }

// In nanoseconds: 2 s and 15 s.
uint64_t ANeuralNetworks_getDefaultLoopTimeout() { return 2'000'000'000; }
uint64_t ANeuralNetworks_getMaximumLoopTimeout() { return 15'000'000'000; }

int ANeuralNetworks_getDeviceCount(uint32_t* num_devices) {
  return Guarded([&] {
    RequireNotNull(num_devices);
    *num_devices = 1;
  });
}

int ANeuralNetworks_getDevice(uint32_t dev_index, ANeuralNetworksDevice** device) {
  return Guarded([&] {
    RequireNotNull(device);
    if (dev_index != 0) lockstep::Fail("there is no device {}", dev_index);
    *device = &the_device;
  });
}

int ANeuralNetworksDevice_getName(const ANeuralNetworksDevice* device, const char** name) {
  return Guarded([&] {
    RequireNotNull(device, name);
    *name = device->name;
  });
}

int ANeuralNetworksDevice_getVersion(const ANeuralNetworksDevice* device, const char** version) {
  return Guarded([&] {
    RequireNotNull(device, version);
    *version = device->version;
  });
}

int ANeuralNetworksDevice_getType(const ANeuralNetworksDevice* device, int32_t* type) {
  return Guarded([&] {
    RequireNotNull(device, type);
    *type = std::to_underlying(DeviceType::kCpu);
  });
}

int ANeuralNetworksDevice_getFeatureLevel(const ANeuralNetworksDevice* device,
                                          int64_t* feature_level) {
  return Guarded([&] {
    RequireNotNull(device, feature_level);
    *feature_level = kFeatureLevel8;
  });
}

int ANeuralNetworksDevice_wait(const ANeuralNetworksDevice* device) {
  return Guarded([&] { RequireNotNull(device); });
}

int ANeuralNetworksModel_getSupportedOperationsForDevices(
    const ANeuralNetworksModel* model, const ANeuralNetworksDevice* const* devices,
    uint32_t num_devices, bool* supported_ops) {
  return Guarded([&] {
    RequireNotNull(model, supported_ops);
    CheckDevices(devices, num_devices);
    RequireState(model->finished != nullptr, "the model is not finished");
    for (const OperationSpec& operation : model->finished->spec.operations) {
      *supported_ops++ = IsSupported(model->finished->spec, operation);
    }
  });
}
