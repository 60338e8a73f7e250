// libhsa-runtime64.so.1 is this file, exit.c and, for each of HSA's functions, a jump into the core.

// AMD's debugger finds loaded code objects through this. It stays empty, since that debugger needs the kernel's driver.
struct {
  long fields[5];
} _amdgpu_r_debug;
