#include "../kernels/all.hip"

#define SHUFFLE_XOR(value, step) __shfl_xor(value, step, 32)
#include "kernels.h"

#include "further.h"
