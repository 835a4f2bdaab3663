/* Leaf vector kernels. kernels.c builds them once per instruction set. */
#ifndef DANTZIG_KERNELS_H
#define DANTZIG_KERNELS_H

#include <stddef.h>
#include <stdint.h>

/* Defining STANDARD_C builds the kernels as a compiler without GCC's extensions does. */
#if defined(__GNUC__) && !defined(STANDARD_C)
#define GNU_EXTENSIONS
#endif

/* Every length passed to a dense kernel is a multiple of PAD, and the padding holds zeros. */
enum { PAD = 8, COARSE_PAD = 16 };

/* Small arrays share blocks of this many bytes, unless a sanitizer is to see each one's bounds. */
#ifdef __SANITIZE_ADDRESS__
enum { SHARED_BLOCK = 0 };
#else
enum { SHARED_BLOCK = 2048 };
#endif

/* A vector of doubles, or of double-doubles hi + lo where lo is not NULL.
   A kernel works in double-double exactly when its output has a low part. */
typedef struct {
    double *hi, *lo;
} Vector;

/* Rows of a matrix: those that `index` lists, or the leading ones if it is NULL. */
typedef struct {
    const double *hi, *lo;
    ptrdiff_t stride;
    const int *index;
} Rows;

/* The weight of row i in sum k is values[k * vector_step + i * row_step]. */
typedef struct {
    const double *values;
    int vectors;
    ptrdiff_t vector_step, row_step;
} Weights;

/* Rows of 16-bit integers, or of 8-bit ones if `narrow`, with norms below 2^15.5. A kernel may read
   COARSE_PAD entries past a row and its vector, so the vector must have zeros there. */
typedef struct {
    void *entries;
    int narrow;
    ptrdiff_t length;
    const int *index;
} CoarseRows;

typedef struct {
    const char *name;
    /* out[i] = row_i . x */
    void (*dots)(Rows rows, int count, Vector x, ptrdiff_t length, Vector out);
    /* out += sum_i weights[i] row_i */
    void (*combine)(Rows rows, int count, Vector weights, ptrdiff_t length, Vector out);
    double (*dot)(const double *x, const double *y, ptrdiff_t length);
    /* out = a x + b y; returns its squared norm */
    double (*mix)(const double *x, double a, const double *y, double b, ptrdiff_t length,
                  double *out);
    /* out += factor x */
    void (*add_multiple)(const double *x, double factor, ptrdiff_t length, double *out);
    /* Row k of out += sum_i weight(k, i) row_i, for the leading rows */
    void (*combine_many)(Rows rows, int count, Weights weights, ptrdiff_t length, double *out,
                         ptrdiff_t out_stride);
    /* out += sum_i weights[i] row_i^2, for the leading rows */
    void (*combine_squares)(Rows rows, int count, const double *weights, ptrdiff_t length,
                            double *out);
    /* out[i] = the element at source + i step, less shifts[i] unless that is NULL. Any count.
       The processor cannot foresee short pieces, so a later one is named: it is `ahead` bytes on. */
    void (*load)(const char *source, ptrdiff_t step, int element, const double *shifts,
                 ptrdiff_t count, ptrdiff_t ahead, double *out);
    /* out[i] = unit (row_index[i] . x) */
    void (*coarse_dots)(CoarseRows rows, int count, const int16_t *x, double unit, double *out);
    /* out[i * vectors + k] = row_(first + i) . x_k, for up to 4 rows, a multiple of 4 vectors, and a
       length that is a multiple of 2 COARSE_PAD */
    void (*coarse_products)(CoarseRows rows, int first, int count, const int16_t *x, int vectors,
                            int32_t *out);
    /* out = sum_i weights[i] rows[i], for a length that is a multiple of COARSE_PAD */
    void (*coarse_combine)(const int16_t **rows, int count, const float *weights, ptrdiff_t length,
                           float *out);
    /* out = round(factor scales x); adds the squares of the rounding and of what was rounded */
    void (*quantize_across)(const double *x, double factor, const double *scales, ptrdiff_t length,
                            int16_t *out, double *errors, double *squares);
    /* out = round(scale x); returns the squared norm of the rounding error */
    double (*quantize)(const double *x, double scale, ptrdiff_t length, int16_t *out);
    double (*sum_abs)(const double *x, ptrdiff_t length);
    double (*squared_distance)(const double *x, const double *y, ptrdiff_t length);
    /* Bit i, for i below count and 64, says that x[i] is at most `most`,
       or that sign[i] (x[i] + step slope[i]) is. */
    uint64_t (*mark_small)(const double *x, int count, double most);
    uint64_t (*mark_crossing)(const double *sign, const double *x, const double *slope, double step,
                              int count, double most);
    /* out[0] = sum_i values[i] x[index[i]] */
    void (*sparse_dot)(const double *values, const int *index, ptrdiff_t count, Vector x,
                       Vector out);
    /* out[index[i]] += weight[0] values[i] */
    void (*sparse_add)(const double *values, const int *index, ptrdiff_t count, Vector weight,
                       Vector out);
} Kernels;

/* Clears the lowest set bit, which must exist, and returns its position. */
static inline int pop_lowest_bit(uint64_t *bits)
{
#ifdef GNU_EXTENSIONS
    int position = __builtin_ctzll(*bits);
#else
    int position = 0;
    while (!(*bits >> position & 1)) position++;
#endif
    *bits &= *bits - 1;
    return position;
}

/* A word that threads share: an acquiring read, a compare-and-swap, and a turn of a spin loop. */
#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#define NOMINMAX
#include <windows.h>
static inline int read_state(int *state) { return ReadAcquire((volatile LONG *)state); }
static inline int swap_state(int *state, int expected, int desired)
{
    return InterlockedCompareExchange((volatile LONG *)state, desired, expected) == expected;
}
#define yield_thread SwitchToThread
#else
#include <sched.h>
static inline int read_state(int *state) { return __atomic_load_n(state, __ATOMIC_ACQUIRE); }
static inline int swap_state(int *state, int expected, int desired)
{
    return __sync_bool_compare_and_swap(state, expected, desired);
}
#define yield_thread sched_yield
#endif

static inline void relax(unsigned spins)
{
#if defined(GNU_EXTENSIONS) && defined(__x86_64__)
    __builtin_ia32_pause();
#endif
    if (spins % 4096 == 0) yield_thread();
}

/* The builds that this processor runs, fastest first; NULL past the last. */
const Kernels *supported_kernels(int rank);

#endif
