// Stands for librocm_smi64, through which programs find GPUs and watch their clocks. It lists the emulated GPUs, and
// has no sensors.
#include "gpus.h"

enum { INIT_ERROR = 8 };

Status rsmi_init(void) { return rosehip_gpu_count() ? SUCCESS : (Status)INIT_ERROR; }

Status rsmi_shut_down(void) { return SUCCESS; }

Status rsmi_num_monitor_devices(uint32_t* count) {
  if (!count) return INVALID_ARGUMENTS;
  *count = rosehip_gpu_count();
  return SUCCESS;
}

Status rsmi_dev_pci_id_get(uint32_t slot, uint64_t* address) { return pci_address(slot, address); }

Status rsmi_dev_name_get(uint32_t slot, char* name, size_t room) {
  DESCRIBE(slot, name && room);
  snprintf(name, room, "%s", gpu.name);
  return SUCCESS;
}

#define NUMBER(function, type, value)                 \
  Status function(uint32_t slot, type* number) {      \
    DESCRIBE(slot, number);                           \
    *number = value;                                  \
    return SUCCESS;                                   \
  }
NUMBER(rsmi_dev_unique_id_get, uint64_t, gpu.unique_id)
NUMBER(rsmi_dev_vendor_id_get, uint16_t, AMD)
NUMBER(rsmi_dev_id_get, uint16_t, gpu.pci_device_id)
NUMBER(rsmi_dev_node_id_get, uint32_t, gpu.node)
NUMBER(rsmi_dev_guid_get, uint64_t, gpu.driver_id)

Status rsmi_dev_memory_total_get(uint32_t slot, int kind, uint64_t* bytes) { return memory(slot, kind, bytes, false); }

Status rsmi_dev_memory_usage_get(uint32_t slot, int kind, uint64_t* bytes) { return memory(slot, kind, bytes, true); }

struct Version {
  uint32_t major, minor, patch;
  const char* build;
};

Status rsmi_version_get(struct Version* version) {
  if (!version) return INVALID_ARGUMENTS;
  *version = (struct Version){7, 0, 0, "rosehip"};
  return SUCCESS;
}

Status rsmi_topo_get_link_type(uint32_t from, uint32_t to, uint64_t* hops, int* type) {
  return link_type(from, to, hops, type);
}

Status rsmi_topo_get_link_weight(uint32_t from, uint32_t to, uint64_t* weight) { return link_weight(from, to, weight); }

Status rsmi_is_P2P_accessible(uint32_t from, uint32_t to, bool* is_accessible) { return peer_access(from, to, is_accessible); }

Status rsmi_status_string(Status status, const char** text) {
  static const char* const texts[] = {
      [SUCCESS] = "RSMI_STATUS_SUCCESS",
      [INVALID_ARGUMENTS] = "RSMI_STATUS_INVALID_ARGS",
      [NOT_SUPPORTED] = "RSMI_STATUS_NOT_SUPPORTED: " NO_SENSORS,
      [INIT_ERROR] = "RSMI_STATUS_INIT_ERROR",
  };
  if (!text) return INVALID_ARGUMENTS;
  *text = status < sizeof texts / sizeof *texts && texts[status] ? texts[status] : "RSMI_STATUS_UNKNOWN_ERROR";
  return SUCCESS;
}

// Each name in rocm_smi.txt leads here.
static Status unsupported(void) { return NOT_SUPPORTED; }
#include "unsupported.h"
