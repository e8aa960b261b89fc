// On the stand-in driver, the largest block is a little faster and takes the most energy.
#define STEPS (BLOCK == 64 ? 40 : 50)
#include "chain.cu"
