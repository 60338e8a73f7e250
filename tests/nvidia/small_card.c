// A stand-in for the driver of a small Turing card. It runs no kernel, but refuses the launches that the card would.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { UNITS = 14, THREADS = 1024, WORKGROUPS = 16, SHARED = 64 << 10, INVALID = 1, TOO_LARGE = 720 };

int cuGetErrorString(int status, const char** text) { return *text = "refused", 0; }
int cuDriverGetVersion(int* version) { return *version = getenv("DRIVER") ? atoi(getenv("DRIVER")) : 13000, 0; }
int cuDeviceGetCount(int* count) { return *count = 2, 0; }
int cuDeviceTotalMem_v2(long* bytes) { return *bytes = 1 << 30, 0; }

int cuDeviceGetAttribute(int* value, int code) {
  static const int values[200] = {
      [16] = UNITS, [38] = 6 << 20, [39] = THREADS, [75] = 7, [76] = 5, [81] = SHARED,
      [82] = 1 << 16, [97] = SHARED, [106] = WORKGROUPS};
  return *value = values[code], 0;
}

int cuMemAlloc_v2(void** start, size_t bytes) { return posix_memalign(start, 4096, bytes); }
int cuMemHostAlloc(void** start, size_t bytes) { return posix_memalign(start, 4096, bytes); }
int cuMemsetD8Async(void* start, char byte, size_t bytes) {
  if (getenv("SLOW") && byte) puts("set");
  return memset(start, byte, bytes), 0;
}

// The handles of a linker, a module and a function all point to the PTX.
int cuLinkCreate_v2(int count, void* options, void* values, char*** linker) { return !(*linker = malloc(8)); }
int cuLinkAddData_v2(char** linker, int kind, const char* text) { return !(*linker = strdup(text)); }
int cuLinkComplete(char** linker, char** code, size_t* size) { return *size = strlen(*code = *linker) + 1, 0; }
int cuModuleLoadData(char** module, const char* code) { return !(*module = strdup(code)); }
int cuModuleGetFunction(char** function, char* module) { return *function = module, 0; }

static int is_relay(void) {
  char name[16];
  return !prctl(PR_GET_NAME, name) && !strcmp(name, "rosehip-launch");
}

int cuLaunchKernel(const char* ptx, int x, int y, int z, int threads, int rows, int layers, int shared) {
  if (getenv("REFUSED") && x == atoi(getenv("REFUSED"))) return INVALID;
  if (getenv("SLOW")) return usleep(20), printf("%d%s\n", x, is_relay() ? " aside" : ""), 0;
  const char* bound = strstr(ptx, ".minnctapersm");
  printf("%d workgroups, at least %d on a multiprocessor\n", x, bound ? atoi(strchr(bound, ' ')) : 1);
  if (getenv("SAY_SHARED")) printf("at most %d\n", shared ? SHARED / shared : WORKGROUPS);
  return shared > SHARED ? INVALID : 0;
}

int cuLaunchCooperativeKernel(const char* ptx, int x, int y, int z, int threads, int rows, int layers, int shared) {
  const int each = (x + UNITS - 1) / UNITS;
  if (each > WORKGROUPS || each * threads > THREADS || each * shared > SHARED) return TOO_LARGE;
  return cuLaunchKernel(ptx, x, y, z, threads, rows, layers, shared);
}

// There is one graph at a time. It keeps the workgroups of each node, and a node's handle is its number.
struct KernelNode { const char* ptx; int x; };
static int nodes[16], node_count;

int cuGraphCreate() { return node_count = 0; }
int cuGraphDestroy() { return puts("destroyed"), 0; }
int cuGraphInstantiateWithFlags() { return puts("made"), getenv("NO_GRAPHS") ? INVALID : 0; }

int cuGraphAddKernelNode(long* node, void* graph, const long* earlier, size_t count, const struct KernelNode* kernel) {
  if (count != (node_count > 0) || count && *earlier != node_count - 1) return INVALID;
  return nodes[*node = node_count++] = kernel->x, 0;
}

int cuGraphExecKernelNodeSetParams(void* executable, long node, const struct KernelNode* kernel) {
  return printf("changed %ld\n", node), nodes[node] = kernel->x, 0;
}

int cuGraphLaunch() {
  printf("graph");
  for (int node = 0; node < node_count; node++) printf(" %d", nodes[node]);
  return puts(""), 0;
}

int cuFuncGetAttribute(int* registers) { return *registers = getenv("REGISTERS") ? atoi(getenv("REGISTERS")) : 32, 0; }

int cuOccupancyMaxActiveBlocksPerMultiprocessor(int* count, const char* ptx, int threads, size_t shared) {
  int registers;
  cuFuncGetAttribute(&registers);
  for (*count = WORKGROUPS; *count * threads > THREADS || *count * threads * registers > 1 << 16 || *count * shared > SHARED;) --*count;
  return 0;
}
