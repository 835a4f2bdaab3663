/* Leaf vector kernels. kernels.c builds them once per instruction set. */
#ifndef DANTZIG_KERNELS_H
#define DANTZIG_KERNELS_H

#include <stddef.h>
#include <stdint.h>

/* Every length passed to a dense kernel is a multiple of PAD, and the padding holds zeros. */
enum { PAD = 8, COARSE_PAD = 16 };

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
    /* out[i] = unit (row_index[i] . x), for rows and x of norm below 2^15.5 */
    void (*coarse_dots)(const int16_t *rows, const int *index, int count, const int16_t *x,
                        ptrdiff_t length, double unit, double *out);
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
#ifdef __GNUC__
    int position = __builtin_ctzll(*bits);
#else
    int position = 0;
    while (!(*bits >> position & 1)) position++;
#endif
    *bits &= *bits - 1;
    return position;
}

/* The builds that this processor runs, fastest first; NULL past the last. */
const Kernels *supported_kernels(int rank);

#endif
