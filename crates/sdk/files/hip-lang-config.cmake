# What CMake's HIP language needs of an older HIP. The compiler's own settings lead it to the headers and the library.
set(hip-lang_VERSION @VERSION@)
if(NOT TARGET hip-lang::device)
  add_library(hip-lang::device INTERFACE IMPORTED)
  target_compile_definitions(hip-lang::device INTERFACE $<$<COMPILE_LANGUAGE:HIP>:__HIP_PLATFORM_AMD__>)
  target_link_options(hip-lang::device INTERFACE $<$<LINK_LANGUAGE:HIP>:--hip-link>)
endif()
set(_CMAKE_HIP_DEVICE_RUNTIME_TARGET hip-lang::device)
