/* The one source of all kernels. The includer defines BUILD, NAME, TARGET, BYTES and, where the
   processor has instructions for them, FUSED (a b + c, rounded once), AT_MOST (a bit for each lane
   with a <= b) and the operations on SHORTS 16-bit integers at a time. The double-double sums are
   exact only if the compiler fuses nothing by itself (-ffp-contract=off). */

#define Pack NAME(Pack)
#define Pair NAME(Pair)
#ifdef GNU_EXTENSIONS
typedef double Pack __attribute__((vector_size(BYTES), aligned(8), may_alias));
#define INLINE TARGET static inline __attribute__((always_inline))
#else
typedef double Pack;
#define INLINE static inline
#endif
typedef struct {
    Pack hi, lo;
} Pair;

#define LANES ((int)sizeof(Pack) / 8)
#define AT(pointer) (*(Pack *)(pointer))
#define ZERO ((Pack){0})
#define SPREAD(value) ((value) - ZERO)
#define ROW(rows, i) ((rows).stride * ((rows).index ? (rows).index[i] : (i)))
#define EACH(i, count) for (int i = 0; i < (count); i++)

#ifdef FUSED
#define MULADD FUSED
#define PRODUCT_ERROR(a, b, product) FUSED(a, b, -(product))
#else
#define MULADD(a, b, c) ((a) * (b) + (c))
#define PRODUCT_ERROR NAME(product_error)
/* Dekker's product: halves of 26 bits multiply exactly. The library's fma() is slow here. */
INLINE Pack PRODUCT_ERROR(Pack a, Pack b, Pack product)
{
    Pack big_a = a * 134217729.0, a1 = big_a - (big_a - a), a2 = a - a1;
    Pack big_b = b * 134217729.0, b1 = big_b - (big_b - b), b2 = b - b1;
    return ((a1 * b1 - product) + a1 * b2 + a2 * b1) + a2 * b2;
}
#define AT_MOST NAME(at_most)
INLINE int AT_MOST(Pack a, Pack b)
{
    int bits = 0;
    EACH(l, LANES) bits |= (((double *)&a)[l] <= ((double *)&b)[l]) << l;
    return bits;
}
#endif

INLINE double NAME(total)(Pack x)
{
    double lanes[LANES];
    memcpy(lanes, &x, sizeof x);
    for (int half = LANES / 2; half; half /= 2) EACH(l, half) lanes[l] += lanes[l + half];
    return lanes[0];
}

/* Double-double arithmetic. */

INLINE Pair NAME(exact_sum)(Pack a, Pack b)
{
    Pack sum = a + b, part = sum - a;
    return (Pair){sum, (a - (sum - part)) + (b - part)};
}

INLINE Pair NAME(add_product)(Pair sum, Pair a, Pair b)
{
    Pack product = a.hi * b.hi;
    Pack low = MULADD(a.hi, b.lo, MULADD(a.lo, b.hi, PRODUCT_ERROR(a.hi, b.hi, product)));
    Pair next = NAME(exact_sum)(sum.hi, product);
    return (Pair){next.hi, sum.lo + (next.lo + low)};
}

INLINE Pair NAME(pair)(const double *hi, const double *lo, ptrdiff_t at)
{
    return (Pair){AT(hi + at), lo ? AT(lo + at) : ZERO};
}

INLINE Pair NAME(spread)(const double *hi, const double *lo, ptrdiff_t at)
{
    return (Pair){SPREAD(hi[at]), SPREAD(lo ? lo[at] : 0.0)};
}

INLINE void NAME(store_first)(Pair x, Vector out, ptrdiff_t at)
{
    x = NAME(exact_sum)(x.hi, x.lo);
    memcpy(out.hi + at, &x.hi, sizeof(double));
    memcpy(out.lo + at, &x.lo, sizeof(double));
}

TARGET static void NAME(extended_dots)(Rows rows, int count, Vector x, ptrdiff_t length, Vector out)
{
    EACH(i, count) {
        ptrdiff_t row = ROW(rows, i);
        Pair sum = {ZERO, ZERO}, all = {ZERO, ZERO}, one = {SPREAD(1.0), ZERO};
        for (ptrdiff_t at = 0; at < length; at += LANES)
            sum = NAME(add_product)(sum, NAME(pair)(rows.hi, rows.lo, row + at),
                                    NAME(pair)(x.hi, x.lo, at));
        EACH(l, LANES)
            all = NAME(add_product)(all, NAME(spread)((double *)&sum.hi, (double *)&sum.lo, l), one);
        NAME(store_first)(all, out, i);
    }
}

TARGET static void NAME(extended_combine)(Rows rows, int count, Vector weights, ptrdiff_t length,
                                          Vector out)
{
    EACH(i, count) {
        ptrdiff_t row = ROW(rows, i);
        Pair weight = NAME(spread)(weights.hi, weights.lo, i);
        for (ptrdiff_t at = 0; at < length; at += LANES) {
            Pair sum = NAME(add_product)(NAME(pair)(out.hi, out.lo, at), weight,
                                         NAME(pair)(rows.hi, rows.lo, row + at));
            if (i == count - 1 || i % 8 == 7) sum = NAME(exact_sum)(sum.hi, sum.lo);
            AT(out.hi + at) = sum.hi;
            AT(out.lo + at) = sum.lo;
        }
    }
}

/* Plain doubles. `block` is a constant at each call, so its loops unroll into registers. */

INLINE void NAME(dots_block)(Rows rows, int first, int block, const double *x, ptrdiff_t length,
                             double *out)
{
    const double *row[8];
    Pack sum[8];
    EACH(b, block) row[b] = rows.hi + ROW(rows, first + b), sum[b] = ZERO;
    for (ptrdiff_t at = 0; at < length; at += LANES)
        EACH(b, block) sum[b] = MULADD(AT(row[b] + at), AT(x + at), sum[b]);
    EACH(b, block) out[first + b] = NAME(total)(sum[b]);
}

INLINE void NAME(combine_block)(Rows rows, int first, int block, const double *weights,
                                ptrdiff_t length, double *out)
{
    const double *row[8];
    Pack weight[8];
    EACH(b, block) row[b] = rows.hi + ROW(rows, first + b), weight[b] = SPREAD(weights[first + b]);
    for (ptrdiff_t start = 0; start < length; start += PAD)
        EACH(chain, PAD / LANES) {
            ptrdiff_t at = start + chain * LANES;
            Pack sum = AT(out + at);
            EACH(b, block) sum = MULADD(AT(row[b] + at), weight[b], sum);
            AT(out + at) = sum;
        }
}

#define IN_BLOCKS(kernel, rows, count, ...)                                       \
    int first = 0;                                                                \
    for (; first + 8 <= count; first += 8) kernel(rows, first, 8, __VA_ARGS__);   \
    if (count & 4) kernel(rows, first, 4, __VA_ARGS__), first += 4;               \
    if (count & 2) kernel(rows, first, 2, __VA_ARGS__), first += 2;               \
    if (count & 1) kernel(rows, first, 1, __VA_ARGS__)

TARGET static void NAME(dots)(Rows rows, int count, Vector x, ptrdiff_t length, Vector out)
{
    if (out.lo) {
        NAME(extended_dots)(rows, count, x, length, out);
        return;
    }
    IN_BLOCKS(NAME(dots_block), rows, count, x.hi, length, out.hi);
}

TARGET static void NAME(combine)(Rows rows, int count, Vector weights, ptrdiff_t length, Vector out)
{
    if (out.lo) {
        NAME(extended_combine)(rows, count, weights, length, out);
        return;
    }
    IN_BLOCKS(NAME(combine_block), rows, count, weights.hi, length, out.hi);
}

INLINE void NAME(many_block)(Rows rows, int count, Weights weights, int first, int block,
                             ptrdiff_t at, int packs, double *out, ptrdiff_t out_stride)
{
    Pack sum[4][4];
    out += first * out_stride + at;
    EACH(b, block) EACH(p, packs) sum[b][p] = AT(out + b * out_stride + p * LANES);
    EACH(i, count) EACH(b, block) {
        Pack weight = SPREAD(weights.values[(first + b) * weights.vector_step + i * weights.row_step]);
        EACH(p, packs)
            sum[b][p] = MULADD(AT(rows.hi + i * rows.stride + at + p * LANES), weight, sum[b][p]);
    }
    EACH(b, block) EACH(p, packs) AT(out + b * out_stride + p * LANES) = sum[b][p];
}

INLINE void NAME(many_rows)(Rows rows, int count, Weights weights, int first, int block,
                            ptrdiff_t length, double *out, ptrdiff_t out_stride)
{
    enum { PACKS = BYTES == 64 ? 4 : 2 };
    ptrdiff_t at = 0;
    for (; at + PACKS * LANES <= length; at += PACKS * LANES)
        NAME(many_block)(rows, count, weights, first, block, at, PACKS, out, out_stride);
    for (; at < length; at += LANES)
        NAME(many_block)(rows, count, weights, first, block, at, 1, out, out_stride);
}

TARGET static void NAME(combine_many)(Rows rows, int count, Weights weights, ptrdiff_t length,
                                      double *out, ptrdiff_t out_stride)
{
    int first = 0;
    for (; first + 4 <= weights.vectors; first += 4)
        NAME(many_rows)(rows, count, weights, first, 4, length, out, out_stride);
    if (weights.vectors & 2)
        NAME(many_rows)(rows, count, weights, first, 2, length, out, out_stride), first += 2;
    if (weights.vectors & 1) NAME(many_rows)(rows, count, weights, first, 1, length, out, out_stride);
}

TARGET static void NAME(combine_squares)(Rows rows, int count, const double *weights,
                                         ptrdiff_t length, double *out)
{
    for (ptrdiff_t at = 0; at < length; at += LANES) {
        Pack sum = ZERO;
        EACH(i, count) {
            Pack x = AT(rows.hi + i * rows.stride + at);
            sum = MULADD(x * weights[i], x, sum);
        }
        AT(out + at) += sum;
    }
}

/* The cases follow ELEMENT_TYPES. */
#define LOAD(type)                                                                    \
    if (shifts && step == sizeof(type))                                               \
        for (ptrdiff_t i = 0; i < count; i++) out[i] = ((const type *)source)[i] - shifts[i]; \
    else if (step == sizeof(type))                                                    \
        for (ptrdiff_t i = 0; i < count; i++) out[i] = (double)((const type *)source)[i];     \
    else                                                                              \
        for (ptrdiff_t i = 0; i < count; i++)                                         \
            out[i] = *(const type *)(source + i * step) - (shifts ? shifts[i] : 0.0); \
    return

TARGET static void NAME(load)(const char *source, ptrdiff_t step, int element, const double *shifts,
                              ptrdiff_t count, ptrdiff_t ahead, double *restrict out)
{
#ifdef GNU_EXTENSIONS
    for (ptrdiff_t at = 0; ahead && step <= 8 && at < count * step; at += 64)
        __builtin_prefetch((const char *)((uintptr_t)source + ahead + at));
#endif
    switch (element) {
    case 0: LOAD(double);
    case 1: LOAD(float);
    case 2: LOAD(int8_t);
    case 3: LOAD(uint8_t);
    case 4: LOAD(int16_t);
    case 5: LOAD(uint16_t);
    case 6: LOAD(int32_t);
    default: LOAD(int64_t);
    }
}

TARGET static double NAME(sum_abs)(const double *x, ptrdiff_t length)
{
    double sum[PAD] = {0}, all = 0;
    for (ptrdiff_t at = 0; at < length; at += PAD) EACH(l, PAD) sum[l] += fabs(x[at + l]);
    EACH(l, PAD) all += sum[l];
    return all;
}

/* Sums `term`, a Pack computed at offset `at`, in independent chains. */
#define RETURN_SUM(term)                                       \
    Pack sum[PAD / LANES] = {0};                               \
    for (ptrdiff_t start = 0; start < length; start += PAD)    \
        EACH(chain, PAD / LANES) {                             \
            ptrdiff_t at = start + chain * LANES;              \
            sum[chain] += (term);                              \
        }                                                      \
    EACH(chain, PAD / LANES - 1) sum[chain + 1] += sum[chain]; \
    return NAME(total)(sum[PAD / LANES - 1])

TARGET static double NAME(dot)(const double *x, const double *y, ptrdiff_t length)
{
    RETURN_SUM(AT(x + at) * AT(y + at));
}

TARGET static double NAME(squared_distance)(const double *x, const double *y, ptrdiff_t length)
{
    RETURN_SUM((AT(x + at) - AT(y + at)) * (AT(x + at) - AT(y + at)));
}

TARGET static double NAME(mix)(const double *x, double a, const double *y, double b,
                               ptrdiff_t length, double *out)
{
    Pack value;
    RETURN_SUM((value = AT(out + at) = a * AT(x + at) + b * AT(y + at), value * value));
}

TARGET static void NAME(add_multiple)(const double *x, double factor, ptrdiff_t length, double *out)
{
    for (ptrdiff_t at = 0; at < length; at += LANES)
        AT(out + at) = MULADD(AT(x + at), SPREAD(factor), AT(out + at));
}

/* Sets a bit for each of up to 64 entries whose `term`, a Pack, is at most `most`. */
#define RETURN_MARKS(term)                                        \
    uint64_t marks = 0;                                           \
    for (int at = 0; at < count && at < 64; at += LANES)          \
        marks |= (uint64_t)AT_MOST((term), SPREAD(most)) << at;   \
    return count < 64 ? marks & (((uint64_t)1 << count) - 1) : marks

TARGET static uint64_t NAME(mark_small)(const double *x, int count, double most)
{
    RETURN_MARKS(AT(x + at));
}

TARGET static uint64_t NAME(mark_crossing)(const double *sign, const double *x, const double *slope,
                                           double step, int count, double most)
{
    RETURN_MARKS(AT(sign + at) * (AT(x + at) + step * AT(slope + at)));
}

/* 16-bit integers. */

#ifndef SHORTS /* one entry at a time, in loops that a compiler can vectorize by itself */
#define SHORTS 1
#define Sums int32_t
#define LOAD16(at) (*(at))
#define LOAD8(at) ((int16_t)*(at))
#define MULADD16(a, b, sum) ((sum) + (a) * (b))
#define TOTALS(sum, out) EACH(lane, 4) (out)[lane] = (sum)[lane]
#endif
#define COARSE_AT(narrow, row, at) \
    (narrow ? LOAD8((const int8_t *)(row) + (at)) : LOAD16((const int16_t *)(row) + (at)))
#define COARSE_ROW(rows, narrow, i) ((char *)(rows).entries + (2 - narrow) * (rows).length * (i))

INLINE void NAME(coarse_block)(CoarseRows rows, int first, int block, int narrow, const int16_t *x,
                               double unit, double *out)
{
    const void *row[8];
    int32_t totals[8];
    Sums sum[8] = {0};
    EACH(b, block) row[b] = COARSE_ROW(rows, narrow, rows.index[first + b]);
    for (ptrdiff_t at = 0; at < (rows.length & -COARSE_PAD); at += SHORTS)
        EACH(b, block) sum[b] = MULADD16(COARSE_AT(narrow, row[b], at), LOAD16(x + at), sum[b]);
    EACH(half, (block + 3) / 4) TOTALS(sum + 4 * half, totals + 4 * half);
    EACH(b, block) out[first + b] = unit * totals[b];
}

TARGET static void NAME(coarse_dots)(CoarseRows rows, int count, const int16_t *x, double unit,
                                     double *out)
{
    if (rows.narrow) {
        IN_BLOCKS(NAME(coarse_block), rows, count, 1, x, unit, out);
    } else {
        IN_BLOCKS(NAME(coarse_block), rows, count, 0, x, unit, out);
    }
}

/* As many rows at a time as the registers hold sums for. The last row stands in for missing ones. */
INLINE void NAME(products_block)(CoarseRows rows, int narrow, int first, int count,
                                 const int16_t *x, int vectors, int32_t *out)
{
    enum { BLOCK = BYTES == 64 ? 4 : 2 };
    for (int i = 0; i < count; i += BLOCK)
        for (int k = 0; k < vectors; k += 4) {
            const void *row[BLOCK];
            const int16_t *vector = x + k * rows.length;
            Sums sum[BLOCK][4] = {0};
            EACH(b, BLOCK) row[b] = COARSE_ROW(rows, narrow, first + (i + b < count ? i + b : i));
            for (ptrdiff_t at = 0; at < (rows.length & -COARSE_PAD); at += SHORTS)
                EACH(b, BLOCK) EACH(v, 4)
                    sum[b][v] = MULADD16(COARSE_AT(narrow, row[b], at),
                                         LOAD16(vector + v * rows.length + at), sum[b][v]);
            EACH(b, BLOCK) TOTALS(sum[b], out + (i + b) * vectors + k);
        }
}

TARGET static void NAME(coarse_products)(CoarseRows rows, int first, int count, const int16_t *x,
                                         int vectors, int32_t *out)
{
    if (rows.narrow)
        NAME(products_block)(rows, 1, first, count, x, vectors, out);
    else
        NAME(products_block)(rows, 0, first, count, x, vectors, out);
}

INLINE void NAME(coarse_combine_block)(const int16_t **rows, int first, int block,
                                       const float *weights, ptrdiff_t length, float *restrict out)
{
    const int16_t *row[8];
    float weight[8];
    EACH(b, block) row[b] = rows[first + b], weight[b] = weights[first + b];
    for (ptrdiff_t at = 0; at < (length & -COARSE_PAD); at++) {
        float sum = out[at];
        float other = 0;
        EACH(b, block) *(b & 1 ? &other : &sum) += weight[b] * row[b][at];
        out[at] = sum + other;
    }
}

TARGET static void NAME(coarse_combine)(const int16_t **rows, int count, const float *weights,
                                        ptrdiff_t length, float *out)
{
    memset(out, 0, length * sizeof(float));
    IN_BLOCKS(NAME(coarse_combine_block), rows, count, weights, length, out);
}

#define ROUNDER 6755399441055744.0 /* 1.5 * 2^52: adding it rounds to an integer */

TARGET static void NAME(quantize_across)(const double *x, double factor, const double *scales,
                                         ptrdiff_t length, int16_t *restrict out,
                                         double *restrict errors, double *restrict squares)
{
    for (ptrdiff_t at = 0; at < (length & -PAD); at++) {
        double value = x[at] * factor * scales[at], rounded = (value + ROUNDER) - ROUNDER;
        errors[at] += (value - rounded) * (value - rounded);
        squares[at] += value * value;
        out[at] = (int16_t)rounded;
    }
}

TARGET static double NAME(quantize)(const double *x, double scale, ptrdiff_t length, int16_t *out)
{
    Pack sum = ZERO;
    for (ptrdiff_t at = 0; at < length; at += LANES) {
        Pack value = AT(x + at) * scale, error = value - ((value + ROUNDER) - ROUNDER);
        sum += error * error;
    }
    for (ptrdiff_t at = 0; at < length; at++)
        out[at] = (int16_t)((x[at] * scale + ROUNDER) - ROUNDER);
    return NAME(total)(sum);
}

/* Sparse columns. */

TARGET static void NAME(sparse_dot)(const double *values, const int *index, ptrdiff_t count,
                                    Vector x, Vector out)
{
    if (out.lo) {
        Pair sum = {ZERO, ZERO};
        for (ptrdiff_t i = 0; i < count; i++)
            sum = NAME(add_product)(sum, NAME(spread)(values, NULL, i),
                                    NAME(spread)(x.hi, x.lo, index[i]));
        NAME(store_first)(sum, out, 0);
        return;
    }
    double even = 0, odd = count & 1 ? values[count - 1] * x.hi[index[count - 1]] : 0;
    for (ptrdiff_t i = 1; i < count; i += 2) {
        even += values[i - 1] * x.hi[index[i - 1]];
        odd += values[i] * x.hi[index[i]];
    }
    out.hi[0] = even + odd;
}

TARGET static void NAME(sparse_add)(const double *values, const int *index, ptrdiff_t count,
                                    Vector weight, Vector out)
{
    if (out.lo) {
        Pair factor = NAME(spread)(weight.hi, weight.lo, 0);
        for (ptrdiff_t i = 0; i < count; i++)
            NAME(store_first)(NAME(add_product)(NAME(spread)(out.hi, out.lo, index[i]), factor,
                                                NAME(spread)(values, NULL, i)),
                              out, index[i]);
        return;
    }
    double factor = weight.hi[0];
    for (ptrdiff_t i = 0; i < count; i++) out.hi[index[i]] += factor * values[i];
}

static const Kernels NAME(table) = {
    .name = BUILD,
    .dots = NAME(dots),
    .combine = NAME(combine),
    .mix = NAME(mix),
    .dot = NAME(dot),
    .add_multiple = NAME(add_multiple),
    .combine_many = NAME(combine_many),
    .combine_squares = NAME(combine_squares),
    .load = NAME(load),
    .coarse_products = NAME(coarse_products),
    .coarse_combine = NAME(coarse_combine),
    .quantize_across = NAME(quantize_across),
    .coarse_dots = NAME(coarse_dots),
    .quantize = NAME(quantize),
    .mark_small = NAME(mark_small),
    .mark_crossing = NAME(mark_crossing),
    .sum_abs = NAME(sum_abs),
    .squared_distance = NAME(squared_distance),
    .sparse_dot = NAME(sparse_dot),
    .sparse_add = NAME(sparse_add),
};

#undef BUILD
#undef NAME
#undef TARGET
#undef BYTES
#undef FUSED
#undef AT_MOST
#undef MULADD
#undef SHORTS
#undef Sums
#undef LOAD16
#undef LOAD8
#undef MULADD16
#undef TOTALS
#undef PRODUCT_ERROR
