#include <stdint.h>

#define RS_FUNCTION __device__ __forceinline__
#define RS_HAS_DOUBLE

// A carry chain sets limbs that nothing reads, for the sake of their carries.
#ifdef __NVCC_DIAG_PRAGMA_SUPPORT__
#pragma nv_diagnostic push
#pragma nv_diag_suppress 550
#endif

@FUNCTIONS@
#ifdef __NVCC_DIAG_PRAGMA_SUPPORT__
#pragma nv_diagnostic pop
#endif
