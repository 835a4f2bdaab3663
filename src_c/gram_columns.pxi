# Early in a path, nearly every dual step moves too far for any ball of the screen, and scans all of
# X. Whole columns of G make such a scan cost p k instead of p n, and come in batches, for which X
# is read once.

cdef enum:
    GRAM_BATCH = 32


@cython.final
cdef class GramColumns(Prefilter):
    """G[:, j] in 16 bits, for the members and for the columns likely to join next."""

    cdef Memory memory
    cdef DenseDesign design
    cdef Response response
    cdef WorkMeter meter
    cdef Members support, tight
    cdef bint active, primal
    cdef int* slot  # 1 + a column's place in `columns`, or 0
    cdef int16_t** columns
    cdef int used, capacity
    cdef double error  # in an entry, apart from the rounding of the coarse copy's own column
    cdef const int16_t** chosen
    cdef float* weights
    cdef float* sums
    cdef double value_weight, direction_weight

    def __init__(self, DenseDesign design, Response response, Members support, Members tight,
                 WorkMeter meter):
        self.design, self.response, self.meter = design, response, meter
        self.support, self.tight, self.active = support, tight, True
        self.memory, self.capacity = Memory(), design.rows // 2
        self.slot = self.memory.ints(design.columns)
        self.sums = <float*>self.memory.take(4 * design.columns + 128)
        self.columns = <int16_t**>self.memory.take(8 * self.capacity)
        self.chosen = <const int16_t**>self.memory.take(8 * self.capacity)
        self.weights = <float*>self.memory.take(4 * self.capacity)

    cdef int cover(self, Members members) except -1 nogil:
        """Before the dual side scans: get the columns of its members, if that is still worth it."""
        while members is self.tight and self.active and not self.covers(members):
            with gil:
                self.add_batch()
        return 0

    cdef bint covers(self, Members members) noexcept nogil:
        cdef int i
        for i in range(members.count):
            if self.slot[members.index[i]] == 0:
                return False
        return True

    cdef int add_batch(self) except -1:
        cdef int[GRAM_BATCH] batch
        cdef Py_ssize_t width = coarsely_padded(self.design.columns)
        cdef int i, count
        if (self.used + GRAM_BATCH > self.capacity
                or self.tight.count > LARGEST_COVERED_BASIS * self.design.rows):
            self.active, self.memory = False, None
            return 0
        count = self.choose(batch, GRAM_BATCH if self.used >= GRAM_BATCH else GRAM_BATCH // 2)
        cdef int16_t* chunk = <int16_t*>self.memory.take(2 * count * width)
        self.design.make_room(count)
        self.compute(batch, count, chunk)
        for i in range(count):
            self.columns[self.used] = chunk + i * width
            self.used += 1
            self.slot[batch[i]] = self.used
        return 0

    cdef int choose(self, int* batch, int most) noexcept:
        """Members that lack their column, then the constraints that seem nearest their bounds."""
        cdef double[GRAM_BATCH + 1] scores
        cdef const double* bound = &self.tight.bound[0]
        cdef double score
        cdef int i, j, count = 0
        self.value_weight, self.direction_weight = 1, 0
        with nogil:
            self.combine(self.support)
            for j in range(self.design.columns):
                score = fabs(self.response.marginal[j] - self.sums[j]) / bound[j]
                if self.tight.position[j] >= 0 or self.support.position[j] >= 0:
                    score = INFINITY
                if self.slot[j] or not score > (scores[most - 1] if count == most else 0):
                    continue
                count = min(count + 1, most)
                i = count - 1
                while i and scores[i - 1] < score:
                    batch[i], scores[i] = batch[i - 1], scores[i - 1]
                    i -= 1
                batch[i], scores[i] = j, score
        return count

    cdef int compute(self, const int* batch, int count, int16_t* out) except -1:
        cdef CoarseRows rows = self.design.coarse.columns
        cdef const float* factors = self.design.factors
        cdef Py_ssize_t stride = coarsely_padded(self.design.columns)
        cdef Memory memory = Memory()
        cdef int16_t* vectors = <int16_t*>memory.take(2 * GRAM_BATCH * rows.length)
        cdef double[GRAM_BATCH] sizes
        cdef int32_t[4 * GRAM_BATCH] products
        cdef double error, factor
        cdef int i, j, first = 0, width, height = (count + 3) & -4
        with nogil:
            for i in range(count):
                sizes[i] = 1
                error = self.design.quantize(self.design.column(batch[i], plain(NULL)).hi,
                                             &sizes[i], vectors + i * rows.length)
                self.error = max(self.error, sizes[i] * (self.design.margin(error)
                                                         - self.design.margin(0) + FLT_EPSILON))
            while first < self.design.columns:
                width = min(4, self.design.columns - first)
                kernels.coarse_products(rows, first, width, vectors, height, products)
                for j in range(width):
                    factor = (factors[first + j] if factors else 1.0) / COARSE_NORM
                    for i in range(count):
                        out[i * stride + first + j] = to_int16(
                            products[j * height + i] * factor * sizes[i])
                first += width
            self.meter.spend(count * self.design.column_work * self.design.columns / 4)
        return 0

    cdef double combine(self, Members own) noexcept nogil:
        """sums = G times the weights of those members that have a column. Returns their l1 norm."""
        cdef double weight, total = 0
        cdef int i, count = 0
        for i in range(own.count):
            if self.slot[own.index[i]]:
                weight = (self.value_weight * own.value.hi[i]
                          + self.direction_weight * own.direction.hi[i])
                self.chosen[count] = self.columns[self.slot[own.index[i]] - 1]
                self.weights[count] = <float>(weight / COARSE_NORM)
                total += fabs(weight)
                count += 1
        kernels.coarse_combine(self.chosen, count, self.weights,
                               coarsely_padded(self.design.columns), self.sums)
        return total

    cdef inline void follow(self, bint primal, double level, double step) noexcept nogil:
        """The next scan is of a side's point after this step, over its level there."""
        self.primal, self.value_weight, self.direction_weight = primal, 1 / level, step / level

    cdef bint serves(self) noexcept nogil:
        """The primal point moves slowly, so with many members it is left to the shells."""
        if self.primal:
            return self.active and self.support.count <= GRAM_BATCH and self.covers(self.support)
        return self.active and self.covers(self.tight)

    cdef void find_gaps(self, const int* index, int count, const double* bound, double size,
                        double* gaps) noexcept nogil:
        cdef const float* spread = self.design.spread
        cdef const double* c = &self.response.marginal[0]
        cdef double weight = self.primal * self.value_weight, margin, total, rounding
        cdef int i, j
        total = self.combine(self.support) if self.primal else self.combine(self.tight)
        size += weight * self.response.size  # now a bound on the norm of the members' combination
        rounding = SCREEN_ROUNDING * size + total * (0.5 / COARSE_NORM + self.used * FLT_EPSILON)
        margin = self.error * total + self.design.margin(0) * self.design.row_scale * size
        for i in range(count):
            j = index[i]
            gaps[i] = bound[j] - fabs(weight * c[j] - self.sums[j]) - rounding - (
                margin * spread[j] if spread else margin)


cdef inline int16_t to_int16(double x) noexcept nogil:
    return <int16_t>(min(max(x, -COARSE_NORM), COARSE_NORM) + copysign(0.5, x))
