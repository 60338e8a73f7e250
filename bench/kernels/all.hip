#include "opencl_in_hip.h"

#include "arithmetic.cl"
#include "cooperative.cl"
#include "grids.cl"
#include "matrices.cl"
#include "streaming.cl"
