// Stands for librocm_smi64, through which programs find GPUs and watch their clocks. It lists the emulated GPUs, and
// has no sensors.
#include <stdint.h>
#include <stdlib.h>

enum Status { SUCCESS, INVALID_ARGUMENTS, NOT_SUPPORTED };

static uint32_t gpu_count(void) {
  const char* count = getenv("ROSEHIP_GPUS");
  return count && *count ? strtoul(count, NULL, 10) : 1;
}

enum Status rsmi_init(void) { return SUCCESS; }

enum Status rsmi_shut_down(void) { return SUCCESS; }

enum Status rsmi_num_monitor_devices(uint32_t* count) {
  if (!count) return INVALID_ARGUMENTS;
  *count = gpu_count();
  return SUCCESS;
}

// Programs match it with hipDeviceProp_t's pciBusID.
enum Status rsmi_dev_pci_id_get(uint32_t gpu, uint64_t* id) {
  if (!id || gpu >= gpu_count()) return INVALID_ARGUMENTS;
  *id = (gpu + 1) << 8;
  return SUCCESS;
}

struct Version {
  uint32_t major, minor, patch;
  const char* build;
};

enum Status rsmi_version_get(struct Version* version) {
  if (!version) return INVALID_ARGUMENTS;
  *version = (struct Version){7, 0, 0, "rosehip"};
  return SUCCESS;
}

// Any two GPUs are joined by PCIe, through the host. RCCL plans its collectives by these two functions.
enum { PCIE = 1, HOPS = 2, WEIGHT_OF_HOP = 20 };

enum Status rsmi_topo_get_link_type(uint32_t from, uint32_t to, uint64_t* hops, int* type) {
  if (!hops || !type || from >= gpu_count() || to >= gpu_count()) return INVALID_ARGUMENTS;
  *hops = HOPS, *type = PCIE;
  return SUCCESS;
}

enum Status rsmi_topo_get_link_weight(uint32_t from, uint32_t to, uint64_t* weight) {
  if (!weight || from >= gpu_count() || to >= gpu_count()) return INVALID_ARGUMENTS;
  *weight = HOPS * WEIGHT_OF_HOP;
  return SUCCESS;
}

enum Status rsmi_status_string(enum Status status, const char** text) {
  static const char* const texts[] = {
      [SUCCESS] = "RSMI_STATUS_SUCCESS",
      [INVALID_ARGUMENTS] = "RSMI_STATUS_INVALID_ARGS",
      [NOT_SUPPORTED] = "RSMI_STATUS_NOT_SUPPORTED: rosehip's GPUs have no sensors or controls",
  };
  if (!text) return INVALID_ARGUMENTS;
  *text = status <= NOT_SUPPORTED ? texts[status] : "RSMI_STATUS_UNKNOWN_ERROR";
  return SUCCESS;
}

#define UNSUPPORTED(name) \
  enum Status rsmi_##name(void) { return NOT_SUPPORTED; }
#include "smi_unsupported.h"
