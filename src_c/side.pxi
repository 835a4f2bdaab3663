# One side of the linear program: a point that moves along a direction until something blocks it.
#
#            values   point         constraints                      level
#   primal   theta    y - Z theta   |z_i'point| <= v_i level         r, falling at unit speed
#   dual     u        -Z u          |z_j'point| <= w_j level         1
#
# The two differ in nothing else, so they share this ratio test. In crossover.pxi they trade places.


cdef inline double shortened(double reach, double slack, double rate) noexcept nogil:
    return max(slack, 0) / rate if rate > 0 and rate * reach > slack else reach


@cython.final
cdef class Side:
    cdef Memory memory
    cdef Design design
    cdef Members own, other
    cdef Response response  # the point when all values are zero, or None for zero
    cdef Screen screen
    cdef GramColumns gram_columns  # or None
    cdef const double* offset  # in the correlations with the point, or NULL
    cdef bint primal
    cdef bint exact_images  # images are exact to rounding, however large the values behind them
    cdef bint exact_ties  # and so are ties
    cdef double tie_share
    cdef double level, first_level
    cdef double fall  # of the level in a unit step
    cdef double scale  # a bound times this is what errors in its constraint are relative to
    cdef double least_bound
    cdef double* point
    cdef Vector image  # of the direction
    cdef double base  # the size of the point when all values are zero
    cdef double size, speed  # l1 norms of the values, plus the base, and of the direction
    cdef double tie, floor  # slacks and rates up to these are zero
    cdef double bound_shift  # extra slack for constraints that depend on the tight ones
    cdef double stride  # how far point / level is likely to move in a step
    cdef uint64_t tie_breaker  # nonzero: the state of the generator that breaks ties at random
    cdef double* trial
    cdef double* slacks
    cdef double* rates
    cdef double* signs

    def __init__(self, Basis basis, Response response, GramColumns gram_columns, bint primal,
                 bint exact_ties):
        cdef int j
        self.memory = Memory()
        self.design, self.primal = basis.design, primal
        self.fall, self.gram_columns = primal, gram_columns
        self.exact_images = basis.extended and self.design.euclidean
        self.exact_ties = exact_ties and self.exact_images
        self.tie_share = 0 if basis.extended else TIE_SHARE
        self.own = basis.support if primal else basis.tight
        self.other = basis.tight if primal else basis.support
        self.screen = self.other.screen
        self.point = self.memory.doubles(self.design.length)
        self.trial = self.memory.doubles(self.design.length)
        self.image = self.memory.vector(self.design.length, basis.extended)
        self.slacks = self.memory.doubles(self.design.columns)
        self.rates = self.memory.doubles(self.design.columns)
        self.signs = self.memory.doubles(self.design.columns)
        self.level = self.first_level = self.scale = not primal
        self.least_bound = INFINITY
        for j in range(self.design.columns):
            if 0 < self.other.bound[j] < self.least_bound:
                self.least_bound = self.other.bound[j]
        if self.least_bound == INFINITY:
            self.least_bound = 1
        self.stride = self.least_bound / 100
        if primal:
            self.attach(response)
            copy(plain(response.image), self.design.length, plain(self.point))
        self.update_size()

    cdef void attach(self, Response response) noexcept:
        self.response, self.base, self.offset = response, response.size, response.offset
        self.screen.offset, self.screen.largest_offset = self.offset, response.largest_offset

    cdef void update_size(self) noexcept nogil:
        """Bring the size and the tie tolerance up to date with the values."""
        self.size = self.base + l1_norm(self.own.value.hi, self.own.count)
        self.set_tie()

    cdef inline void set_tie(self) noexcept nogil:
        self.tie = self.tie_share * self.least_bound * self.scale + TIE_ROUNDING * (
            self.base + norm(self.point, self.design.length) if self.exact_ties else self.size
        )

    cdef void update_image(self) noexcept nogil:
        """Bring the image, the speed and the floor up to date with the direction."""
        cdef double extent
        self.design.image(self.own.index, self.own.count, self.own.direction, self.image)
        self.speed = l1_norm(self.own.direction.hi, self.own.count)
        self.floor = RATE_ROUNDING * self.speed
        if self.exact_images:
            extent = norm(self.image.hi, self.design.length)
            if extent > self.floor:
                self.floor = RATE_ROUNDING * extent

    cdef inline double allowance(self, int column) noexcept nogil:
        """The error that a member's equation may carry, beyond rounding."""
        return FAIL_SHARE * max(self.other.bound[column], self.least_bound) * self.scale

    cdef inline double allowed_violation(self, int column) noexcept nogil:
        """The same for a non-member, whose violation adds nothing to the duality gap."""
        cdef double bound = self.other.bound[column] * self.first_level
        if self.primal:
            return FAIL_SHARE * (bound if 0 < bound < self.base else self.base)
        return FAIL_SHARE * max(bound, self.least_bound * self.first_level)

    cdef inline double least_tolerance(self) noexcept nogil:
        return FAIL_ROUNDING * self.size + FAIL_SHARE * self.least_bound * self.scale

    cdef Block ratio_test(self, double limit) noexcept nogil:
        """Find what blocks first, by Harris's rule: among near ties, take the largest rate."""
        cdef Block event = Block(NOTHING, -1, 0, limit, 0, 0)
        cdef double reach = limit
        cdef double stride = 2 * self.stride, drift = self.drift(), trial
        cdef int count
        while True:
            trial = min(reach, self.step_for(stride, drift))
            reach = self.values_reach(trial, reach)
            trial = min(trial, reach)
            count = self.violators(trial)
            reach = self.constraints_reach(count, reach)
            if not reach > trial:
                break
            stride *= 4
        if reach < limit:
            self.choose(&event, count, reach)
            event.step = min(self.step_to(event.step, event.rate), reach)
            if self.design.screened and event.step < UNBOUNDED:
                self.update_stride(drift * event.step / (self.level - self.fall * event.step))
        event.excess = self.excess(count, event.step)
        return event

    cdef double values_reach(self, double trial, double reach) noexcept nogil:
        """Shorten `reach` to keep, within a tie, the signs that the trial step would break."""
        cdef int found, i
        for found in range(self.own.crossing(trial, 0)):
            i = self.own.found[found]
            reach = shortened(reach, self.own.sign[i] * self.own.value.hi[i] + self.tie,
                              -self.own.sign[i] * self.own.direction.hi[i] - self.floor)
        return reach

    cdef double constraints_reach(self, int count, double reach) noexcept nogil:
        cdef int i
        for i in range(count):
            reach = shortened(reach, self.slacks[i] + self.tie + self.bound_shift,
                              self.rates[i] - self.floor)
        return reach

    cdef double drift(self) noexcept nogil:
        """The speed of point / level, per unit of step / (the level after the step)."""
        return self.set_trial(self.fall / self.level, 1) if self.design.screened else 0

    cdef inline double set_trial(self, double factor, double step) noexcept nogil:
        """trial = factor point - step image. Returns its norm."""
        return sqrt(kernels.mix(self.point, factor, self.image.hi, -step, self.design.length,
                                self.trial))

    cdef inline double step_for(self, double stride, double drift) noexcept nogil:
        """The step that moves point / level by `stride`, or any step once that is very far."""
        if not (drift > max(0, -self.fall * stride) and 0 < stride < 1e4 * self.stride):
            return UNBOUNDED
        return self.level * stride / (drift + self.fall * stride)

    cdef inline void update_stride(self, double moved) noexcept nogil:
        if 0 < moved < INFINITY:
            self.stride += (min(moved, 20 * self.stride) - self.stride) / 4

    cdef inline void correlate(self, const int* index, int count, const double* point,
                               double* out) noexcept nogil:
        if self.response is not None:
            self.response.correlate(self.design, index, count, point, out)
        else:
            self.design.correlate(index, count, plain(point), plain(out))

    cdef int violators(self, double step) noexcept nogil:
        """List the constraints that a step would violate, with signs, slacks and rates now.

        Those that hold at both ends of a step hold all along it.
        """
        cdef const double* bound = &self.other.bound[0]
        cdef int* columns = self.screen.candidates
        cdef double end, sign, level = self.level - self.fall * step
        cdef int i, j, kept = 0, count = self.candidates(step, level)
        self.correlate(columns, count, self.point, self.slacks)
        self.design.correlate(columns, count, self.image, plain(self.rates))
        for i in range(count):
            j, end = columns[i], self.slacks[i] - step * self.rates[i]
            if fabs(end) > bound[j] * level:
                sign = copysign(1, end)
                columns[kept], self.signs[kept] = j, sign
                self.slacks[kept] = bound[j] * self.level - sign * self.slacks[i]
                self.rates[kept] = self.fall * bound[j] - sign * self.rates[i]
                kept += 1
        return kept

    cdef int candidates(self, double step, double level) noexcept nogil:
        if step >= UNBOUNDED or not (self.design.screened if level > 0 else self.design.euclidean):
            return self.screen.everyone()
        if level > 0:
            if self.gram_columns is not None:
                self.gram_columns.follow(self.primal, level, step)
            return self.screen.query(self.trial, self.set_trial(1 / level, step / level),
                                     1 / level, self.gram_columns)
        if self.offset == NULL and self.set_trial(1, step) <= self.tie + step * self.floor:
            return 0
        return self.screen.everyone()

    cdef void choose(self, Block* event, int count, double reach) noexcept nogil:
        """Pick among all that reach zero slack within `reach`. `step` is left at the slack."""
        cdef const double* sign = self.own.sign
        cdef const double* value = self.own.value.hi
        cdef const double* direction = self.own.direction.hi
        cdef double best = 0
        cdef int found, i
        reach *= 1 + TIE_ROUNDING
        for found in range(self.own.crossing(reach, 0)):
            i = self.own.found[found]
            self.consider(event, &best, Block(LEAVES, self.own.index[i], sign[i],
                                              sign[i] * value[i], -sign[i] * direction[i], 0))
        for i in range(count):
            if self.slacks[i] <= reach * self.rates[i]:
                self.consider(event, &best, Block(JOINS, self.screen.candidates[i],
                                                  self.other.polarity * self.signs[i],
                                                  self.slacks[i], self.rates[i], 0))

    cdef void consider(self, Block* event, double* best, Block other_event) noexcept nogil:
        """Let another replace the event if it scores higher."""
        cdef double score = other_event.rate
        if self.tie_breaker:
            score *= uniform(&self.tie_breaker) ** 3
        if other_event.rate > self.floor and score > best[0]:
            event[0], best[0] = other_event, score

    cdef inline double step_to(self, double slack, double rate) noexcept nogil:
        """A tie takes no step, unless it closes so slowly that the step is worth taking."""
        cdef double step = max(slack, 0) / rate
        cdef bint slight = step * self.speed <= SLIGHT * self.size and (
            not self.primal or step <= SLIGHT * self.scale)
        return 0 if slack <= self.tie and slight else step

    cdef double excess(self, int count, double step) noexcept nogil:
        """The worst violation that the step leaves among the violators, net of its allowance."""
        cdef double worst = 0
        cdef int i
        for i in range(count):
            worst = max(worst, step * self.rates[i] - self.slacks[i]
                        - self.allowed_violation(self.screen.candidates[i]))
        return worst

    cdef double move(self, double step, int leaving) noexcept nogil:
        """Take a step. Values that end within a tie of zero, or past it, become exactly zero.

        `leaving` is the slot whose value the step is meant to cancel, or -1. Returns the l1 norm
        of what was zeroed.
        """
        cdef Vector value = self.own.value
        cdef double zeroed = 0
        cdef int found, i
        add_multiple(self.own.direction, step, self.own.count, value)
        if value.lo != NULL and leaving >= 0 and step > 0:  # what the rounding of the step left
            add_multiple(self.own.direction, -value.hi[leaving] / self.own.direction.hi[leaving],
                         self.own.count, value)
        add_multiple(self.image, -step, self.design.length, plain(self.point))
        self.level -= self.fall * step
        if self.fall < 0:
            self.scale = self.first_level = self.level
        for found in range(self.own.crossing(0, self.tie)):
            i = self.own.found[found]
            if self.own.sign[i] != 0:
                zeroed += fabs(value.hi[i])
                put(value, i, 0)
        self.update_size()
        return zeroed
