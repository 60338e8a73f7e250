// Usage: forwarding NAME... Calls each function of libamdhip64 with the arguments 1 to 8, and prints what it returns.
#include <dlfcn.h>

#include "check.h"

int main(int count, char** names) {
  OK(hipInit(0));
  for (int index = 1; index < count; index++) {
    auto function = (long (*)(long, long, long, long, long, long, long, long))dlsym(RTLD_DEFAULT, names[index]);
    CHECK(function);
    const long result = function(1, 2, 3, 4, 5, 6, 7, 8);
    if (strstr(names[index], "ErrorString")) printf("%s %s\n", names[index], (const char*)result);
    else printf("%s %d\n", names[index], int(result));
  }
}
