// A stand-in for a comgr that has SPIR-V, which Debian's lacks. Its "SPIR-V" is a magic number, a target's name in 60
// bytes and a code object, so compiling takes the first two off.
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LOG = 5, RELOCATABLE = 7, EXECUTABLE = 8, SPIRV = 0x15, LINK = 7, COMPILE_SPIRV = 0x10, HEADER = 64 };

// A set holds one piece of data, so both are this.
typedef struct { int kind; size_t size; const char* bytes; } Data;
typedef struct { char isa[HEADER]; bool links_libraries; } Info;

int amd_comgr_create_data(int kind, Data** data) { return (*data = calloc(1, sizeof(Data)))->kind = kind, 0; }
int amd_comgr_release_data(Data* data) { return free(data), 0; }
int amd_comgr_set_data(Data* data, size_t size, const char* bytes) { return data->size = size, data->bytes = bytes, 0; }
int amd_comgr_set_data_name(Data* data, const char* name) { return !*name; }
int amd_comgr_create_data_set(Data** set) { return amd_comgr_create_data(0, set); }
int amd_comgr_destroy_data_set(Data* set) { return free(set), 0; }
int amd_comgr_data_set_add(Data* set, Data* data) { return *set = *data, 0; }
int amd_comgr_create_action_info(Info** info) { return !(*info = calloc(1, sizeof(Info))); }
int amd_comgr_destroy_action_info(Info* info) { return free(info), 0; }
int amd_comgr_action_info_set_isa_name(Info* info, const char* name) { return !strcpy(info->isa, name); }
int amd_comgr_action_info_set_device_lib_linking(Info* info, bool links) { return info->links_libraries = links, 0; }
int amd_comgr_action_info_set_logging(Info* info, bool logs) { return 0; }

int amd_comgr_get_data(Data* data, size_t* size, char* bytes) {
  return bytes ? (void)memcpy(bytes, data->bytes, *size) : (void)(*size = data->size), 0;
}

int amd_comgr_action_data_get_data(Data* set, int kind, size_t index, Data** data) {
  return set->kind != kind || index || amd_comgr_create_data(kind, data) || amd_comgr_data_set_add(*data, set);
}

int amd_comgr_do_action(int action, Info* info, Data* input, Data* output) {
  if (action == LINK && input->kind == RELOCATABLE) return *output = (Data){EXECUTABLE, input->size, input->bytes}, 0;
  if (action != COMPILE_SPIRV || input->kind != SPIRV || !info->links_libraries || strcmp(info->isa, input->bytes + 4))
    return *output = (Data){LOG, 12, "wrong target"}, 1;
  puts("compiled");
  return *output = (Data){RELOCATABLE, input->size - HEADER, input->bytes + HEADER}, 0;
}
