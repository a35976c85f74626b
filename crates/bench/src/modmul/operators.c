// The benchmark's chains on the compiler's own % and /, as CUDA or as OpenCL C.

#ifdef __CUDACC__
#define KERNEL extern "C" __global__
#define GLOBAL
#define THREAD threadIdx.x
#define BLOCK blockIdx.x
typedef unsigned long long u64;
#else
#define KERNEL __kernel
#define GLOBAL __global
#define THREAD get_local_id(0)
#define BLOCK get_group_id(0)
typedef ulong u64;
#endif
typedef unsigned int u32;

#define TILE 128

// Runs STEP on x, y and n, of LIMBS limbs each, and stores the first RESULTS of them.
#define CHAIN(NAME, WORD, LIMBS, RESULTS, STEP)                                                  \
    KERNEL void NAME(GLOBAL const u32* input, GLOBAL u32* output, u32 steps, u32 active) {       \
        if (THREAD % 32 >= active) return;                                                       \
        WORD words[3] = {0, 0, 0};                                                               \
        for (int i = 0; i < 3 * LIMBS; i++)                                                      \
            words[i / LIMBS] |= (WORD)input[i * TILE + THREAD] << i % LIMBS * 32;                \
        WORD x = words[0], y = words[1], n = words[2];                                           \
        for (u32 step = 0; step < steps; step += 4) { STEP STEP STEP STEP }                      \
        words[0] = x, words[1] = y, words[2] = n;                                                \
        for (int i = 0; i < RESULTS * LIMBS; i++)                                                \
            output[(BLOCK * RESULTS * LIMBS + i) * TILE + THREAD] =                              \
                (u32)(words[i / LIMBS] >> i % LIMBS * 32);                                       \
    }

#define PRODUCT(DOUBLE) x = (DOUBLE)x * y % n;
#define DIVISION(WORD, DOUBLE)                                       \
    {                                                                \
        WORD quotient = ((DOUBLE)y << 8 * sizeof(WORD) | x) / n;     \
        y = x - quotient * n, x = quotient, n++;                     \
    }

CHAIN(product32, u32, 1, 1, PRODUCT(u64))
CHAIN(division32, u32, 1, 3, DIVISION(u32, u64))

// OpenCL has no integer of 128 bits.
#ifdef __CUDACC__
CHAIN(product64, u64, 2, 1, PRODUCT(unsigned __int128))
CHAIN(division64, u64, 2, 3, DIVISION(u64, unsigned __int128))
#endif
