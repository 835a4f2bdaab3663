/* Builds kernels_body.h for each instruction set and tells which ones the processor runs. */
#include "kernels.h"

#include <math.h>
#include <string.h>

#define BUILD "plain"
#define NAME(name) name##_plain
#define TARGET
#define BYTES 16
#include "kernels_body.h"

#if defined(__GNUC__) && defined(__x86_64__)
#define X86_BUILDS
#include <immintrin.h>

#define BUILD "avx2"
#define NAME(name) name##_avx2
#define TARGET __attribute__((target("avx2,fma")))
#define BYTES 32
#define FUSED _mm256_fmadd_pd
#define AT_MOST(a, b) _mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_LE_OQ))
#include "kernels_body.h"

#define BUILD "avx512"
#define NAME(name) name##_avx512
#define TARGET __attribute__((target("avx2,fma,avx512f,avx512bw,avx512dq,avx512vl")))
#define BYTES 64
#define FUSED _mm512_fmadd_pd
#define AT_MOST(a, b) _mm512_cmp_pd_mask(a, b, _CMP_LE_OQ)
#include "kernels_body.h"
#endif

const Kernels *supported_kernels(int rank)
{
#ifdef X86_BUILDS
    int avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    int avx512 = avx2 && __builtin_cpu_supports("avx512bw") &&
                 __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    if (avx512 && rank-- == 0) return &table_avx512;
    if (avx2 && rank-- == 0) return &table_avx2;
#endif
    return rank == 0 ? &table_plain : NULL;
}
