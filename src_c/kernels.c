/* Builds kernels_body.h for each instruction set and tells which ones the processor runs. */
#include "kernels.h"

#include <math.h>
#include <string.h>

#define BUILD "plain"
#define NAME(name) name##_plain
#define TARGET
#define BYTES 16
#include "kernels_body.h"

/* For tests: the widths of the AVX-512 build in generic vectors, which any processor runs. */
#ifdef GENERIC_64
typedef int8_t Bytes __attribute__((vector_size(32), aligned(1), may_alias));
typedef int16_t Shorts __attribute__((vector_size(64), aligned(2), may_alias));
typedef int32_t Words __attribute__((vector_size(128)));

#define BUILD "generic64"
#define NAME(name) name##_generic64
#define TARGET
#define BYTES 64
#define SHORTS 32
#define Sums Words
#define LOAD16(at) __builtin_convertvector(*(const Shorts *)(at), Words)
#define LOAD8(at) __builtin_convertvector(*(const Bytes *)(at), Words)
#define MULADD16(a, b, sum) ((sum) + (a) * (b))
#define TOTALS(sum, out) \
    EACH(k4, 4) EACH(lane, SHORTS) (out)[k4] = (lane ? (out)[k4] : 0) + (sum)[k4][lane]
#include "kernels_body.h"
#endif

#if defined(GNU_EXTENSIONS) && defined(__x86_64__)
#define X86_BUILDS
#include <immintrin.h>

/* out[i] = the sum of the lanes of the i-th of four vectors */
#define TOTALS_OF(a, b, c, d, out)                                                            \
    do {                                                                                      \
        __m256i all = _mm256_hadd_epi32(_mm256_hadd_epi32(a, b), _mm256_hadd_epi32(c, d));    \
        _mm_storeu_si128((__m128i *)(out), _mm_add_epi32(_mm256_castsi256_si128(all),         \
                                                         _mm256_extracti128_si256(all, 1)));  \
    } while (0)
#define FOLD(x) _mm256_add_epi32(_mm512_castsi512_si256(x), _mm512_extracti64x4_epi64(x, 1))

#define BUILD "avx2"
#define NAME(name) name##_avx2
#define TARGET __attribute__((target("avx2,fma")))
#define BYTES 32
#define FUSED _mm256_fmadd_pd
#define AT_MOST(a, b) _mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_LE_OQ))
#define SHORTS 16
#define Sums __m256i
#define LOAD16(at) _mm256_loadu_si256((const __m256i *)(at))
#define LOAD8(at) _mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)(at)))
#define MULADD16(a, b, sum) _mm256_add_epi32(sum, _mm256_madd_epi16(a, b))
#define TOTALS(sum, out) TOTALS_OF((sum)[0], (sum)[1], (sum)[2], (sum)[3], out)
#include "kernels_body.h"

#define BUILD "avx512"
#define NAME(name) name##_avx512
#define TARGET __attribute__((target("avx2,fma,avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")))
#define BYTES 64
#define FUSED _mm512_fmadd_pd
#define AT_MOST(a, b) _mm512_cmp_pd_mask(a, b, _CMP_LE_OQ)
#define SHORTS 32
#define Sums __m512i
#define LOAD16(at) _mm512_loadu_si512(at)
#define LOAD8(at) _mm512_cvtepi8_epi16(_mm256_loadu_si256((const __m256i *)(at)))
#define MULADD16(a, b, sum) _mm512_dpwssd_epi32(sum, a, b)
#define TOTALS(sum, out) TOTALS_OF(FOLD((sum)[0]), FOLD((sum)[1]), FOLD((sum)[2]), FOLD((sum)[3]), out)
#include "kernels_body.h"
#endif

const Kernels *supported_kernels(int rank)
{
#ifdef GENERIC_64
    if (rank-- == 0) return &table_generic64;
#endif
#ifdef X86_BUILDS
    int avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    int avx512 = avx2 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vnni") &&
                 __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    if (avx512 && rank-- == 0) return &table_avx512;
    if (avx2 && rank-- == 0) return &table_avx2;
#endif
    return rank == 0 ? &table_plain : NULL;
}
