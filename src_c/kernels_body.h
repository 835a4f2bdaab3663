/* The one source of all kernels. The includer defines BUILD, NAME, TARGET, BYTES and, where the
   processor has instructions for them, FUSED (a b + c, rounded once) and AT_MOST (a bit for each
   lane with a <= b). The double-double sums are exact only if the compiler fuses nothing by itself
   (-ffp-contract=off). */

#define Pack NAME(Pack)
#define Pair NAME(Pair)
#ifdef __GNUC__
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
#else
#define MULADD(a, b, c) ((a) * (b) + (c))
#define FUSED NAME(fused)
INLINE Pack FUSED(Pack a, Pack b, Pack c)
{
    EACH(l, LANES) ((double *)&c)[l] = fma(((double *)&a)[l], ((double *)&b)[l], ((double *)&c)[l]);
    return c;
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
    Pack low = MULADD(a.hi, b.lo, MULADD(a.lo, b.hi, FUSED(a.hi, b.hi, -product)));
    Pair next = NAME(exact_sum)(sum.hi, product);
    return (Pair){next.hi, sum.lo + (next.lo + low)};
}

INLINE Pair NAME(load)(const double *hi, const double *lo, ptrdiff_t at)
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
            sum = NAME(add_product)(sum, NAME(load)(rows.hi, rows.lo, row + at),
                                    NAME(load)(x.hi, x.lo, at));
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
            Pair sum = NAME(add_product)(NAME(load)(out.hi, out.lo, at), weight,
                                         NAME(load)(rows.hi, rows.lo, row + at));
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

INLINE void NAME(coarse_block)(const int16_t *rows, int first, int block, const int *index,
                               const int16_t *x, ptrdiff_t length, double unit, double *out)
{
    const int16_t *row[8];
    int32_t sum[8];
    EACH(b, block) row[b] = rows + length * index[first + b], sum[b] = 0;
    for (ptrdiff_t at = 0; at < (length & -COARSE_PAD); at++)
        EACH(b, block) sum[b] += row[b][at] * x[at];
    EACH(b, block) out[first + b] = unit * sum[b];
}

TARGET static void NAME(coarse_dots)(const int16_t *rows, const int *index, int count,
                                     const int16_t *x, ptrdiff_t length, double unit, double *out)
{
    IN_BLOCKS(NAME(coarse_block), rows, count, index, x, length, unit, out);
}

TARGET static double NAME(quantize)(const double *x, double scale, ptrdiff_t length, int16_t *out)
{
    const double shift = 6755399441055744.0; /* 1.5 * 2^52: adding it rounds to an integer */
    Pack sum = ZERO;
    for (ptrdiff_t at = 0; at < length; at += LANES) {
        Pack value = AT(x + at) * scale, error = value - ((value + shift) - shift);
        sum += error * error;
    }
    for (ptrdiff_t at = 0; at < length; at++) out[at] = (int16_t)((x[at] * scale + shift) - shift);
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
