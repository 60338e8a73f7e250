//! With no GPU named, a call that comes before the kernels are registered must not settle on one that they do not suit.

use std::path::PathBuf;

use harness::{Build, Run, compile_c};

/// Its constructor asks for the size of a wave, which settles the model.
const ASKING: &str = "
    int hipDeviceGetAttribute(int*, int, int), printf(const char*, ...);
    __attribute__((constructor)) static void ask(void) {
      int size = 0;
      hipDeviceGetAttribute(&size, 87, 0);
      printf(\"wave%d\\n\", size);
    }";

/// It uses HIP, and only then opens a library and has it launch a kernel.
const OPENING: &str = "
    #include <dlfcn.h>
    #define CALL(library, name, ...) ((int (*)())dlsym(library, name))(__VA_ARGS__)
    int main(int count, char** words) {
      void* hip = dlopen(\"libamdhip64.so.6\", RTLD_NOW);
      int* number;
      if (CALL(hip, \"hipHostMalloc\", &number, 4l, 0)) return 2;
      *number = 0;
      CALL(dlopen(words[1], RTLD_NOW), \"launch\", number);
      return CALL(hip, \"hipStreamSynchronize\", 0l) || *number != 1;
    }";

fn asking_library() -> PathBuf {
    compile_c("libasking.so", ASKING, &["-shared", "-fPIC"])
}

fn plugin() -> Build {
    Build::new("runtime/plugin.hip").targets(&["gfx942"])
}

#[test]
fn a_librarys_constructor_sees_the_gpu_of_the_programs_kernels() {
    let program = Build::new("cli/gpu.hip").targets(&["gfx942"]).flags(&[asking_library().to_str().unwrap()]).program();
    Run::new(program).finish().succeeds().prints("wave64\ngfx942");
}

#[test]
fn a_library_that_is_opened_later_decides_the_gpu() {
    let opening = Run::new(compile_c("opening", OPENING, &["-std=gnu17"]));
    opening.clone().arg(plugin().shared_library()).finish().succeeds();
    let with_early_call = plugin().flags(&[asking_library().to_str().unwrap()]).shared_library();
    opening.arg(with_early_call).finish().succeeds().prints_exactly("wave64\n");
}
