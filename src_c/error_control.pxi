# Keeps a side accurate: cheap checks at every step, and refinement when they ask for it.

cdef enum State:
    RUNNING
    COMPLETE
    R_MIN
    MAX_FEATURES
    MAX_KNOTS
    UNBOUNDED_DUAL
    # The rest are reasons to give up.
    VIOLATED_CONSTRAINT
    FAILED_AUDIT
    SINGULAR_BASIS
    NO_CONVERGENCE
    STALLED
    OVERSIZED

STATE_NAMES = (
    None, "complete", "r_min", "max_features", "max_knots", "infeasible", "violated constraint",
    "failed audit", "singular basis", "no convergence", "stalled", "oversized coefficients",
)


@cython.final
cdef class ErrorControl:
    """Steps a side, and sets `failure` once it cannot vouch for the result."""

    cdef Memory memory
    cdef Basis basis
    cdef Side side
    cdef Design design
    cdef Members own, other
    cdef State failure  # RUNNING, which is false, until then
    cdef int64_t all_refinements, reinversions
    cdef int recent_refinements  # how often directions have needed refining lately
    cdef double error  # in the rates of the other side's members
    cdef double greatest_bound
    cdef double travelled  # by all parts of the current step
    cdef double zeroed  # values zeroed since the last audit, which the point does not show
    cdef double drift  # the error in the members' equations at the last event
    cdef double peak_size  # since the last audit
    cdef int unaudited
    cdef int64_t steps, refinements  # since the inverse was last computed afresh
    cdef int64_t reinversion_backoff
    cdef Vector residual, correction, scratch_image
    cdef double* saved_point
    cdef Vector saved_value

    def __init__(self, Basis basis, Side side):
        cdef int j, capacity = basis.design.max_rank + 2
        self.memory = Memory()
        self.basis, self.side, self.design = basis, side, basis.design
        self.own, self.other = side.own, side.other
        self.residual = self.memory.vector(capacity, basis.extended)
        self.correction = self.memory.vector(capacity, basis.extended)
        self.scratch_image = basis.cache.scratch_image
        self.saved_point = self.memory.doubles(self.design.length)
        self.saved_value = self.memory.vector(capacity, basis.extended)
        for j in range(self.design.columns):
            if self.greatest_bound < self.other.bound[j] < INFINITY:
                self.greatest_bound = self.other.bound[j]

    cdef State step(self, double end, Block* event) except? STALLED nogil:
        """Go to the next event or to the level `end`. Returns any failure."""
        self.find(end, event)
        self.approach(end, event)
        self.arrive(event[0])
        return self.failure

    cdef int find(self, double end, Block* event) except -1 nogil:
        """Find the next event along the current direction, before the primal level `end`."""
        cdef double unrefined_error
        cdef bint eager = self.basis.extended or self.recent_refinements > 1  # saves a ratio test
        end = max(end, DEEPEST_FALL / 2 * self.side.level)  # `approach` looks beyond
        if self.side.gram_columns is not None:
            self.side.gram_columns.cover(self.own)
        self.side.update_image()
        self.travelled = 0
        self.steps += 1
        unrefined_error = self.error = self.other.discrepancy(self.side.image.hi, self.side.fall,
                                                              NULL)
        if eager:
            self.refine(thorough=self.basis.extended)
        else:
            self.side.floor += 2 * self.error
        event[0] = self.test(end)
        if self.imprecise(event.step, unrefined_error):
            self.recent_refinements = min(self.recent_refinements + 1, 3)
        else:
            self.recent_refinements = max(self.recent_refinements - 1, 0)
        if self.weak(event[0]) or self.deep(event[0]):
            if not self.basis.extended:
                self.refine(thorough=True)
                event[0] = self.test(end)
        elif not eager and (self.imprecise(event.step, self.error)
                            or event.excess > FAIL_ROUNDING * self.side.size):
            self.refine(thorough=False)
            event[0] = self.test(end)
        return 0

    cdef inline void require(self, bint condition, State otherwise) noexcept nogil:
        if not (condition or self.failure):
            self.failure = otherwise

    cdef inline Block test(self, double end) noexcept nogil:
        cdef double fall = self.side.fall
        return self.side.ratio_test(fall * (self.side.level - end) if fall else UNBOUNDED)

    cdef inline bint imprecise(self, double step, double error) noexcept nogil:
        return not step * error <= (TIE_ROUNDING * step * self.side.speed
                                    + STEP_SHARE * self.side.least_bound * self.side.scale)

    cdef inline bint weak(self, Block event) noexcept nogil:
        return event.rate <= max(WEAK_RATE * self.side.speed, WEAK_FLOORS * self.side.floor)

    cdef inline bint deep(self, Block event) noexcept nogil:
        return self.side.fall > 0 and event.step > (1 - DEEPEST_FALL) * self.side.level

    cdef int approach(self, double end, Block* event) except -1 nogil:
        """While an audit is due, go part of the way to the event, hold it, and look again.

        Between two events every slack has room for a correction; at an event some have none.
        """
        cdef bint last = self.side.primal and event.kind == NOTHING
        cdef double step = self.safe_step(event[0])
        self.unaudited += 1
        if step == event.step and (last or self.due() and not self.weak(event[0])):
            step /= 2
        while step < event.step and not self.failure:
            self.move(step, -1)
            self.correct(thorough=last or 2 * step != event.step)
            event[0] = self.test(end)
            step = self.safe_step(event[0])
        return 0

    cdef double safe_step(self, Block event) noexcept nogil:
        """How far to go towards the event before rounding would swamp what is left."""
        cdef int count = self.own.count
        if event.step >= UNBOUNDED:
            return event.step
        if event.step * self.side.speed > self.side.size / 2:
            copy(self.own.value, padded(count), self.saved_value)
            add_multiple(self.own.direction, event.step, count, self.saved_value)
            if SHRINKAGE * (self.side.base + l1_norm(self.saved_value.hi, count)) < self.side.size:
                return (1 - 1 / SHRINKAGE) * event.step
        if self.deep(event) and (self.travelled == 0 or (
            self.side.level * self.greatest_bound > self.side.response.size
        )):
            return (1 - DEEPEST_FALL) * self.side.level
        return event.step

    cdef inline bint due(self) noexcept nogil:
        return (
            self.unaudited > AUDIT_PERIOD
            or self.peak_size > SHRINKAGE / 2 * self.side.size
            or self.drift > TOLERABLE * self.side.least_tolerance()
        )

    cdef void arrive(self, Block event) noexcept nogil:
        """Go the rest of the way to the event."""
        cdef int slot = self.own.position[event.column] if event.kind == LEAVES else -1
        self.move(event.step, slot)
        if event.kind == LEAVES:
            self.zeroed += fabs(self.own.value.hi[slot])
            put(self.own.value, slot, 0)
        self.drift = self.zeroed + self.other.discrepancy(self.side.point, self.side.level,
                                                          self.side.offset)
        if not event.excess <= FAIL_ROUNDING * self.side.size < INFINITY:
            self.require(False, VIOLATED_CONSTRAINT)
        elif (self.unaudited > 2 * AUDIT_PERIOD or self.peak_size > SHRINKAGE * self.side.size
              or not self.drift <= URGENT * self.side.least_tolerance()):
            self.require(self.audit() <= 1, FAILED_AUDIT)
            self.drift = INFINITY  # correct at the first chance

    cdef inline void move(self, double step, int leaving) noexcept nogil:
        self.zeroed += self.side.move(step, leaving)
        self.travelled += step
        self.peak_size = max(self.peak_size, self.side.size)

    # Directions

    cdef inline double wanted_rate(self, int slot) noexcept nogil:
        if self.side.primal:
            return self.side.fall * self.other.target[slot]
        return -self.other.sign[slot] if slot == self.basis.freed else 0

    cdef void measure_error(self) noexcept nogil:
        """Put the errors in all members' rates into `residual`, and the worst into `error`."""
        cdef int i, k = self.basis.inverse.size
        cdef double miss
        clear(self.residual, padded(k + 1))
        self.design.correlate(self.other.index, k, self.side.image, self.residual)
        self.error = 0
        for i in range(k):
            miss = self.wanted_rate(i) - self.residual.hi[i]
            if self.residual.lo != NULL:
                miss -= self.residual.lo[i]
            put(self.residual, i, miss)
            self.error = max(self.error, fabs(miss)) if miss == miss else INFINITY

    cdef int refine(self, bint thorough) except -1 nogil:
        """Make the direction's rates right to rounding, inverting afresh if need be."""
        cdef bint overdue = self.refinements > (
            (4 + self.basis.inverse.size // 2) << self.reinversion_backoff)
        self.all_refinements += 1
        self.refinements += not self.basis.extended
        if overdue or not self.converge(thorough):
            # Where a fresh inverse soon needs refining too, it is the problem that is to blame.
            self.reinversion_backoff = (
                min(self.reinversion_backoff + 1, 3) if self.steps < 4 * self.refinements else 0)
            self.steps = self.refinements = 0
            self.reinversions += 1
            self.require(self.basis.reinvert(), SINGULAR_BASIS)
            if self.side.primal:
                self.basis.inverse.multiply(plain(self.other.target), False, self.own.direction)
                if self.side.fall < 0:
                    negate(self.own.direction, self.own.count)
            else:
                self.basis.solve_ray()
            self.side.update_image()
            self.require(self.converge(True), NO_CONVERGENCE)
        self.side.floor += 2 * self.error
        return 0

    cdef int converge(self, bint thorough) except -1 nogil:
        """Iterative refinement. Its first round can make the residual larger."""
        cdef double before, precision = EXTENDED_PRECISION if self.basis.extended else DBL_EPSILON
        cdef int attempt
        self.measure_error()
        for attempt in range(DIRECTION_ROUNDS):
            if self.basis.extended and self.error <= precision * self.side.speed:
                break
            before = self.error
            self.basis.inverse.multiply(self.residual, not self.side.primal, self.correction)
            add_multiple(self.correction, 1, self.basis.inverse.size, self.own.direction)
            self.side.update_image()
            self.basis.spend(2)
            if not thorough:
                self.error = self.other.discrepancy(self.side.image.hi, self.side.fall, NULL)
                if self.error <= self.side.floor / 2:
                    break
            self.measure_error()
            if self.error <= precision * self.side.speed or attempt and not self.error < before / 4:
                break
        return self.error <= 2 * self.side.floor or self.error <= 4 * precision * self.side.speed

    # Points

    cdef void recompute(self, double* out) noexcept nogil:
        self.design.image(self.own.index, self.own.count, self.own.value, self.scratch_image)
        clear(plain(out), self.design.length)
        if self.side.response is not None:
            copy(plain(self.side.response.image), self.design.length, plain(out))
        add_multiple(self.scratch_image, -1, self.design.length, plain(out))

    cdef double equation_error(self, double* point) noexcept nogil:
        """Put the members' errors at a point into `residual`; return the worst, 1 being failure."""
        cdef int i, k = self.basis.inverse.size
        cdef double share, worst = 0, rounding = FAIL_ROUNDING * self.side.size
        clear(self.residual, padded(k + 1))
        self.side.correlate(self.other.index, k, point, self.residual.hi)
        for i in range(k):
            self.residual.hi[i] -= self.other.target[i] * self.side.level
            if self.other.position[self.other.index[i]] == OUTSIDE:  # freed from its equation
                self.residual.hi[i] = 0
            elif self.residual.hi[i] != 0:
                share = fabs(self.residual.hi[i]) / (
                    rounding + self.side.allowance(self.other.index[i]))
                worst = max(worst, share) if share == share else INFINITY
        return worst

    cdef double audit(self) noexcept nogil:
        """Recompute the point from the values, into `saved_point`, and return its error.

        Rounding from when the values were larger is excused here, but must then be corrected.
        """
        cdef double worst
        self.recompute(self.saved_point)
        worst = self.equation_error(self.saved_point)
        self.require(worst <= 1 or worst * self.side.size <= self.peak_size, FAILED_AUDIT)
        self.unaudited, self.zeroed, self.peak_size = 0, 0, self.side.size
        self.drift = 0
        return worst

    cdef void refine_values(self, int rounds) noexcept nogil:
        """Move the values so as to cancel the errors in `residual`."""
        cdef int done, k = self.basis.inverse.size
        for done in range(rounds):
            if done:
                self.equation_error(self.side.point)
            self.basis.inverse.multiply(self.residual, not self.side.primal, self.correction)
            add_multiple(self.correction, 1, k, self.own.value)
            self.design.image(self.own.index, k, self.correction, self.scratch_image)
            add_multiple(self.scratch_image, -1, self.design.length, plain(self.side.point))
        self.side.update_size()

    cdef void correct(self, bint thorough) noexcept nogil:
        """Audit the point and cancel its errors, unless that would break another constraint."""
        cdef Py_ssize_t length = self.design.length, count = self.own.count
        cdef double left, worst = self.audit()
        if self.side.exact_ties and worst < TOLERABLE:  # zeroed values would blur the point
            worst = self.equation_error(self.side.point)
            copy(plain(self.side.point), length, plain(self.saved_point))
        copy(plain(self.saved_point), length, plain(self.side.point))
        if self.failure or worst < HARMLESS and not thorough:
            return
        copy(self.own.value, count, self.saved_value)
        self.refine_values(2 if thorough else 1)
        left = self.equation_error(self.side.point)
        if not (left <= max(worst, 0 if self.side.exact_ties else ACCEPTABLE)
                and self.feasible(min(worst, URGENT))):
            copy(self.saved_value, count, self.own.value)
            copy(plain(self.saved_point), length, plain(self.side.point))
            self.side.update_size()
            left = worst
        self.require(left <= 1, FAILED_AUDIT)

    cdef bint feasible(self, double share) noexcept nogil:
        """Whether all signs and constraints hold, to a few ties or this share of failure."""
        cdef int i
        cdef double slack = -(
            FEW_TIES * self.side.tie + self.side.bound_shift + share * self.side.least_tolerance())
        for i in range(self.own.count):
            if not self.own.sign[i] * self.own.value.hi[i] >= slack:
                return False
        for i in range(self.side.violators(0)):
            if not self.side.slacks[i] >= slack:
                return False
        return True
