#define RS_FUNCTION static inline

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define RS_HAS_DOUBLE
#endif

@FUNCTIONS@
