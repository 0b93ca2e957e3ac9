// The devices of an NNAPI library, and the choice of the one to test.
#pragma once

#include <optional>
#include <string>

#include "reference/converters/nnapi/library.h"

namespace lockstep::nnapi::client {

struct Device {
  // Null for a library of feature level 1 or 2, which has no calls for devices.
  const ANeuralNetworksDevice* handle = nullptr;
  std::string name;
  std::string version;
  DeviceType type = DeviceType::kUnknown;
};

// For example "vendor-npu (accelerator, version 1.2)".
std::string ToString(const Device& device);

// The device of that name. Without one, the only device, or else the only one that is not a CPU.
// Throws an Error that lists the devices.
Device ChooseDevice(const Library& library, const std::optional<std::string>& name = {});

}  // namespace lockstep::nnapi::client
