// Needs no headers, so that its many variants compile quickly.
#define DEVICE __attribute__((device))

DEVICE int table[3] = {11, 22, 33};
// The loader must relocate this, and clear the next.
DEVICE int* chosen = &table[2];
DEVICE int zeroes[100000];

extern "C" __attribute__((global)) void answer(int* out) { *out = *chosen + zeroes[99999] + 9; }
