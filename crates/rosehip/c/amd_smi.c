// Stands for libamd_smi.so.MAJOR, the successor of librocm_smi64. It lists the emulated GPUs, and has no sensors.
// Major 24 came with ROCm 6.0 to 6.3, 25 with 6.4, and 26 with 7.
#include <string.h>

#include "gpus.h"

enum { NOT_FOUND = 31, DRIVER_NOT_LOADED = 34, INSUFFICIENT_SIZE = 41 };
enum { PROCESSOR_AMD_GPU = 1, INIT_AMD_GPUS = 2, UUID_BYTES = 38 };
// The sizes of strings in structs.
enum { LONG = 256, MEDIUM = MAJOR < 25 ? 64 : LONG, SHORT = MAJOR < 25 ? 32 : LONG };

// Each GPU has a socket of its own. The handle of either is the GPU's slot plus one.
typedef uintptr_t Handle;

static uint32_t slot(Handle handle) { return handle - 1 < UINT32_MAX ? handle - 1 : UINT32_MAX; }

// Without `handles` it only counts. Otherwise `count` says how many of them fit.
static Status list(Handle first, uint32_t total, uint32_t* count, Handle* handles) {
  if (!count) return INVALID_ARGUMENTS;
  if (!handles || *count > total) *count = total;
  for (uint32_t index = 0; handles && index < *count; index++) handles[index] = first + index;
  return SUCCESS;
}

Status amdsmi_init(uint64_t kinds) {
  if (!(kinds & INIT_AMD_GPUS)) return NOT_SUPPORTED;
  return rosehip_gpu_count() ? SUCCESS : (Status)DRIVER_NOT_LOADED;
}

Status amdsmi_shut_down(void) { return SUCCESS; }

Status amdsmi_get_socket_handles(uint32_t* count, Handle* sockets) { return list(1, rosehip_gpu_count(), count, sockets); }

Status amdsmi_get_socket_info(Handle socket, size_t room, char* name) {
  DESCRIBE(slot(socket), name && room);
  snprintf(name, room, "0000:%02x:00", gpu.pci_bus);
  return SUCCESS;
}

Status amdsmi_get_processor_handles(Handle socket, uint32_t* count, Handle* processors) {
  DESCRIBE(slot(socket), true);
  return list(socket, 1, count, processors);
}

Status amdsmi_get_processor_handles_by_type(Handle socket, int type, Handle* processors, uint32_t* count) {
  DESCRIBE(slot(socket), true);
  return list(socket, type == PROCESSOR_AMD_GPU, count, processors);
}

Status amdsmi_get_processor_type(Handle processor, int* type) {
  DESCRIBE(slot(processor), type);
  *type = PROCESSOR_AMD_GPU;
  return SUCCESS;
}

Status amdsmi_get_processor_handle_from_bdf(uint64_t wanted, Handle* processor) {
  if (!processor) return INVALID_ARGUMENTS;
  uint64_t address;
  for (Handle handle = 1; pci_address(slot(handle), &address) == SUCCESS; handle++)
    if (address == wanted) return *processor = handle, SUCCESS;
  return (Status)NOT_FOUND;
}

Status amdsmi_get_gpu_device_bdf(Handle processor, uint64_t* address) { return pci_address(slot(processor), address); }

Status amdsmi_get_gpu_bdf_id(Handle processor, uint64_t* address) { return pci_address(slot(processor), address); }

Status amdsmi_get_gpu_device_uuid(Handle processor, unsigned* room, char* uuid) {
  DESCRIBE(slot(processor), room && uuid);
  if (*room < UUID_BYTES) return (Status)INSUFFICIENT_SIZE;
  snprintf(uuid, *room, "00ff%04x-0000-1000-8000-%012lx", gpu.pci_device_id, gpu.unique_id);
  return SUCCESS;
}

Status amdsmi_get_gpu_id(Handle processor, uint16_t* id) {
  DESCRIBE(slot(processor), id);
  *id = gpu.pci_device_id;
  return SUCCESS;
}

Status amdsmi_get_gpu_vendor_name(Handle processor, char* name, size_t room) {
  DESCRIBE(slot(processor), name && room);
  snprintf(name, room, VENDOR);
  return SUCCESS;
}

// Each struct below is the start of AMD's. A number with every bit set means that there is none.
struct Chip {
  char name[LONG];
  uint32_t vendor_id;
  char vendor[MEDIUM];
  uint32_t subvendor_id;
  uint64_t device_id;
  uint32_t revision;
  char serial[SHORT];
  uint32_t module_id, compute_units;
  uint64_t graphics_version;
  uint32_t subsystem_id;
};

// PyTorch takes the serial number for the UUID by which HIP_VISIBLE_DEVICES names a GPU.
Status amdsmi_get_gpu_asic_info(Handle processor, struct Chip* chip) {
  DESCRIBE(slot(processor), chip);
  *chip = (struct Chip){"", AMD, VENDOR, -1, gpu.pci_device_id, 0, "", -1, gpu.compute_units, gpu.graphics_version, -1};
  strcpy(chip->name, gpu.name);
  snprintf(chip->serial, sizeof chip->serial, "0x%016lX", gpu.unique_id);
  return SUCCESS;
}

struct Board {
  char model[LONG], serial[SHORT], replaceable_unit[SHORT], product[LONG], maker[MEDIUM];
};

Status amdsmi_get_gpu_board_info(Handle processor, struct Board* board) {
  DESCRIBE(slot(processor), board);
  *board = (struct Board){.maker = VENDOR};
  strcpy(board->product, gpu.name);
  return SUCCESS;
}

struct Node {
  uint64_t driver_id;
  uint32_t node, partition;
};

Status amdsmi_get_gpu_kfd_info(Handle processor, struct Node* node) {
  DESCRIBE(slot(processor), node);
  *node = (struct Node){gpu.driver_id, gpu.node, 0};
  return SUCCESS;
}

struct Enumeration {
  uint32_t render_node, card, hsa_id, hip_id;
  char hip_uuid[LONG];
};

Status amdsmi_get_gpu_enumeration_info(Handle processor, struct Enumeration* numbers) {
  DESCRIBE(slot(processor), numbers);
  *numbers = (struct Enumeration){-1, -1, gpu.node, slot(processor), ""};
  snprintf(numbers->hip_uuid, LONG, "GPU-%016lx", gpu.unique_id);
  return SUCCESS;
}

Status amdsmi_get_gpu_memory_total(Handle processor, int kind, uint64_t* bytes) {
  return memory(slot(processor), kind, bytes, false);
}

Status amdsmi_get_gpu_memory_usage(Handle processor, int kind, uint64_t* bytes) {
  return memory(slot(processor), kind, bytes, true);
}

Status amdsmi_get_gpu_vram_usage(Handle processor, uint32_t megabytes[2]) {
  DESCRIBE(slot(processor), megabytes);
  megabytes[0] = gpu.memory_bytes >> 20, megabytes[1] = gpu.used_bytes >> 20;
  return SUCCESS;
}

Status amdsmi_topo_get_link_type(Handle from, Handle to, uint64_t* hops, int* type) {
  return link_type(slot(from), slot(to), hops, type);
}

Status amdsmi_topo_get_link_weight(Handle from, Handle to, uint64_t* weight) {
  return link_weight(slot(from), slot(to), weight);
}

Status amdsmi_is_P2P_accessible(Handle from, Handle to, bool* is_accessible) {
  return peer_access(slot(from), slot(to), is_accessible);
}

Status amdsmi_topo_get_numa_node_number(Handle processor, uint32_t* node) {
  DESCRIBE(slot(processor), node);
  *node = 0;
  return SUCCESS;
}

// The first number is the major. Before 26 it is called the year, and a fourth follows.
struct Version {
  uint32_t numbers[4];
  const char* build;
};

Status amdsmi_get_lib_version(struct Version* version) {
  if (!version) return INVALID_ARGUMENTS;
  *version = (struct Version){{MAJOR}, "rosehip"};
  return SUCCESS;
}

Status amdsmi_status_code_to_string(Status status, const char** text) {
  static const char* const texts[] = {
      [SUCCESS] = "AMDSMI_STATUS_SUCCESS",
      [INVALID_ARGUMENTS] = "AMDSMI_STATUS_INVAL",
      [NOT_SUPPORTED] = "AMDSMI_STATUS_NOT_SUPPORTED: " NO_SENSORS,
      [NOT_FOUND] = "AMDSMI_STATUS_NOT_FOUND",
      [DRIVER_NOT_LOADED] = "AMDSMI_STATUS_DRIVER_NOT_LOADED",
      [INSUFFICIENT_SIZE] = "AMDSMI_STATUS_INSUFFICIENT_SIZE",
  };
  if (!text) return INVALID_ARGUMENTS;
  *text = status < sizeof texts / sizeof *texts && texts[status] ? texts[status] : "AMDSMI_STATUS_UNKNOWN_ERROR";
  return SUCCESS;
}

// Each name in amd_smi.txt leads here.
static Status unsupported(void) { return NOT_SUPPORTED; }
#include "unsupported.h"
