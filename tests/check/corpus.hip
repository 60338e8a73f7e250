// Buggy programs, each with its corrected twin, and correct ones that look suspicious.
//
//   corpus NAME bug    has the bug
//   corpus NAME fixed  does not
//
// A comment `NAME: KIND` marks the line at which a bug must be reported, and `NAME: also` another that it must name.
#include "corpus.h"

#include "barriers.h"
#include "innocent.h"
#include "memory.h"
#include "races.h"
#include "streams.h"
#include "uninitialised.h"
#include "variables.h"
#include "waits.h"
#include "warps.h"
// These use what those above define.
#include "host.h"
#include "innocent_host.h"

int main(int count, char** words) {
  if (count != 3 || !cases().count(words[1])) return 2;
  cases()[words[1]][std::string(words[2]) == "bug"]();
  (void)hipDeviceSynchronize();
}
