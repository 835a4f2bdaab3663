# The pivot loop: the parametric dual simplex method, with r as the parameter.

cdef enum Status:
    RUNNING
    COMPLETE
    R_MIN
    MAX_FEATURES
    MAX_KNOTS
    UNBOUNDED_DUAL
    INACCURATE
    OVERSIZED

STATUS_NAMES = (
    None, "complete", "r_min", "max_features", "max_knots", "infeasible", "inaccurate",
    "oversized",
)

cdef double SINGULAR = 8 * DBL_EPSILON  # a relative pivot that rounding in G alone could explain
cdef double SPENT = 1e-11  # a share of the scale of r that is not worth another segment
# The certificate allows for rounding of 100 eps times the size of y and the coefficients, up to
# 1e-3 of the least bound at r_max. The path keeps a tenth below that.
cdef double CERTIFIED_ROUNDING = 100 * DBL_EPSILON, GREATEST_ALLOWANCE = 9e-4
cdef double COARSEST_ROUNDING = 1e-2  # of a unit G: multipliers that it shrinks less are not null
cdef double AMPLIFICATION = 30  # of the rounding in G, by solving with the basis
cdef int PATIENCE = 20  # pivots without any movement, before ties are broken at random


@cython.final
cdef class Homotopy:
    """Follows one path. `start` it, then `run` it as often as needed.

    w and v are zero for an unpenalised column and infinite for an excluded one. Coefficients and
    multipliers are recorded times their units.

    Effort 0 works in float64. Effort 1 solves in double-double arithmetic, which tells columns
    apart down to rounding. Effort 2 does too, but gives up on what the rounding of large
    coefficients would hide.

    `y_size` is the norm of y before centring. For a G that may have been rounded,
    `rounding(suspected, rank)` says how coarse that is in a unit G.
    """

    cdef Design design
    cdef Basis basis
    cdef Members support, tight
    cdef Side primal, dual
    cdef Guard primal_guard, dual_guard
    cdef Record record
    cdef bint lasso
    cdef Status state
    cdef double end, y_size
    cdef double* last_point
    cdef object rounding
    cdef double shown_rounding  # that which made the last dual step unbounded, or 0
    cdef Py_ssize_t max_features, max_knots
    cdef Py_ssize_t pivots, stalled, motionless

    def __init__(self, Design design, w, v, coef_units, dual_units, callback, *,
                 bint lasso, int effort, double y_size, rounding):
        self.design, self.lasso, self.y_size, self.rounding = design, lasso, y_size, rounding
        self.basis = Basis(design, w, v, Pulse(callback), effort > 0)
        self.support, self.tight = self.basis.support, self.basis.tight
        self.primal = Side(self.basis, True, effort == 1)
        self.dual = Side(self.basis, False, effort == 1)
        self.primal_guard = Guard(self.basis, self.primal)
        self.dual_guard = Guard(self.basis, self.dual)
        self.last_point = self.basis.memory.doubles(design.length)
        self.record = Record(self.basis, coef_units, dual_units)

    def start(self, double r_min, double r_min_ratio, Py_ssize_t max_features,
              Py_ssize_t max_knots):
        """Fit the unpenalised columns and record the first knot."""
        self.max_features, self.max_knots = max_features, max_knots
        with nogil:
            self.state = self.fit_unpenalised()
            if self.state == RUNNING:
                self.primal.first_level = self.primal.level = self.first_knot()
                self.end = max(r_min, r_min_ratio * self.primal.level)
                self.record.append(self.primal.level, self.rss(), 0)
                self.squared_change()
                self.state = self.stop_reason()

    def run(self, double until):
        """Pivot until the path ends or a knot at or below `until` is verified."""
        with nogil:
            while self.state == RUNNING and self.primal.level > until:
                self.state = self.pivot()
                if self.primal_guard.failed or self.dual_guard.failed:
                    self.state = INACCURATE
            if (self.record.count > 1 and self.state not in (INACCURATE, OVERSIZED)
                    and not self.passes_audit()):
                self.state = INACCURATE
                self.record.count -= 1

    @property
    def status(self):
        """Why the path ended, or None if it goes on."""
        return STATUS_NAMES[self.state]

    @property
    def knots(self):
        return self.record.count

    @property
    def r(self):
        """The last knot."""
        return self.record.knots[self.record.count - 1].r if self.record.count else INFINITY

    def condition(self):
        """The largest entry of the basis inverse."""
        return self.basis.inverse.largest_entry()

    def leftover(self):
        """After a complete run: the largest correlation that remains, in units of rounding.

        A tiny one can hide a large part of the least-squares fit of nearly dependent columns,
        so the rounding of huge coefficients does not excuse it.
        """
        cdef double worst = 0
        cdef int j
        if not self.rss() > (1e-9 * self.primal.base) ** 2:
            return 0
        with nogil:
            for j in range(self.design.columns):
                if self.tight.position[j] != EXCLUDED:
                    worst = max(worst, fabs(self.correlation(j)))
        return worst / (DBL_EPSILON * min(self.primal.size, 100 * self.primal.base))

    def arrays(self):
        """The record. Every knot in it has passed the guards."""
        return self.record.arrays()

    cdef Status pivot(self) except? INACCURATE nogil:
        cdef Event blocker, answer
        cdef Status status

        # Primal step: r falls until a constraint becomes tight or a coefficient reaches zero.
        status = self.primal_step(&blocker)
        if status != RUNNING:
            return status

        # Dual step: u moves along the freed ray until a feature enters or a constraint leaves.
        self.basis.release(blocker)
        if self.lasso:
            answer = blocker
            if blocker.kind == JOINS and not self.independent(blocker, SINGULAR):
                answer.kind = NOTHING
            elif blocker.kind == LEAVES:
                self.basis.propose(answer)
        else:
            self.dual_step(&answer)
        if answer.kind == NOTHING or self.support.count + (answer.kind == JOINS) - (
            blocker.kind == LEAVES
        ) > self.design.max_rank:
            return self.dead_end(blocker)

        self.basis.exchange(answer)
        return self.keep_moving()

    cdef Status primal_step(self, Event* event) except? INACCURATE nogil:
        cdef double top = self.record.knots[self.record.count - 1].r
        cdef double slope = self.tight.cost()
        # Errors matter relative to the r at which the dual objective would vanish.
        if self.lasso:
            self.primal.scale = top + self.primal.first_level / 100
        else:
            self.primal.scale = top + (self.support.cost() / slope if slope > 0 else 0)
        self.primal.set_tie()
        self.primal_guard.find(self.end, event)
        self.primal_guard.approach(self.end, event)
        self.primal_guard.arrive(event[0])
        if self.primal_guard.failed:
            return INACCURATE
        if self.primal_guard.travelled == 0 and event.kind != NOTHING:
            if event.kind == LEAVES:
                self.record.erase(event.column)
            return RUNNING

        if self.support.count > self.max_features and self.moving() > self.max_features:
            return MAX_FEATURES
        if CERTIFIED_ROUNDING * (self.y_size + self.primal.size - self.primal.base) > (
            self.greatest_allowance()
        ):
            return OVERSIZED
        # A step too short to change r in float64 can still move the coefficients a long way.
        self.primal.level = self.end if event.kind == NOTHING else max(
            self.end, min(self.primal.level, nextafter(top, 0)))
        if self.spent():
            self.primal.level = self.end
        if self.primal.level < top * (1 - 1e-12):
            self.stalled = 0
        self.record.append(self.primal.level, self.rss(), self.squared_change())
        return self.stop_reason()

    cdef inline double greatest_allowance(self) noexcept nogil:
        return GREATEST_ALLOWANCE * self.primal.least_bound * self.primal.first_level

    cdef inline bint spent(self) noexcept nogil:
        """Whether the r that is left is mere rounding, so that this knot serves as the end."""
        cdef double bound = self.primal_guard.greatest_bound
        cdef double left = (self.primal.level - self.end) * bound
        if self.primal.sharp:
            return left <= self.primal.tie
        return left <= max(SPENT * min(self.primal.scale * bound, self.primal.base),
                           4 * self.primal.tie)

    cdef int dual_step(self, Event* event) except -1 nogil:
        self.dual_guard.find(0, event)
        while event.kind != NOTHING and self.spurious(event[0]):
            self.dual.floor = 2 * event.rate
            event[0] = self.dual_guard.test(0)
        if self.rounding is not None and self.null_within_rounding(event[0]):
            event.kind = NOTHING
        if event.kind != NOTHING:
            self.dual_guard.approach(0, event)
        if event.kind != NOTHING:
            self.dual_guard.arrive(event[0])
            self.basis.propose(event[0])
        return 0

    cdef inline bint spurious(self, Event event) noexcept nogil:
        """Whether rounding in G alone could be what moves a dual constraint to its bound."""
        return (not self.dual.resolving and event.rate <= 1e-10 * self.dual.speed
                and not self.basis.propose(event) > SINGULAR)

    cdef int null_within_rounding(self, Event event) except -1 nogil:
        """Whether the dual step ends at a null vector of G, for all that the rounding of G tells.

        It would then have been unbounded in the G that was rounded.
        """
        cdef double rounding, u, size = 0, squares = 0, form = 0, largest = 0, suspected = 0
        cdef const double* product = self.dual.trial
        cdef int i
        self.shown_rounding = 0
        if event.kind != NOTHING:
            self.dual.set_trial(1, event.step)
            for i in range(self.tight.count):
                u = self.tight.value.hi[i] + event.step * self.tight.direction.hi[i]
                size, squares = size + fabs(u), squares + u * u
                form += u * product[self.tight.index[i]]
            if not fabs(form) < COARSEST_ROUNDING * squares:
                return False
            for i in range(self.design.columns):
                if self.support.position[i] != EXCLUDED:
                    largest = max(largest, fabs(product[i]))
            suspected = max(fabs(form) / squares, largest / size / AMPLIFICATION)
        with gil:
            rounding = self.rounding(suspected, self.tight.count)
        if suspected <= rounding:
            self.shown_rounding = rounding
        return suspected <= rounding

    cdef int independent(self, Event event, double least_pivot) except -1 nogil:
        """Propose that a released column enter the support too; say if it adds a dimension."""
        cdef double pivot = self.basis.propose(event)
        if pivot > 1e-7:
            return True
        self.dual.aim()
        self.dual_guard.refine(thorough=True)
        return self.basis.propose(event) > (
            (4 * SINGULAR) ** 2 * self.tight.count if self.dual.resolving else least_pivot)

    cdef Status dead_end(self, Event blocker) noexcept nogil:
        """No dual step answers the event: the problem is infeasible, or else that is rounding."""
        cdef double violation = blocker.rate * self.primal.level
        self.basis.retract()
        if self.primal.level * self.primal_guard.greatest_bound < min(
            self.shown_rounding * self.primal.size, self.greatest_allowance()
        ):  # c is in the range of G, to within its rounding
            self.record.knots[self.record.count - 1].r = self.end
            return R_MIN if self.end else COMPLETE
        if blocker.kind == LEAVES:
            return UNBOUNDED_DUAL if self.shown_rounding else INACCURATE
        if 2 * violation > FAIL_ROUNDING * self.primal.size + self.primal.overshoot(blocker.column):
            return UNBOUNDED_DUAL
        self.primal.leeway = 1.5 * max(violation, self.primal.leeway)
        self.stalled += 1
        return RUNNING if self.stalled < self.longest_stall() else INACCURATE

    cdef inline Py_ssize_t longest_stall(self) noexcept nogil:
        return 1000 + 100 * <Py_ssize_t>self.design.max_rank

    cdef Status keep_moving(self) except? INACCURATE nogil:
        """Only pivots that move neither side can cycle, and random choices break any cycle."""
        self.pivots += 1
        self.stalled += 1
        self.motionless += 1
        if self.primal_guard.travelled > 0 or self.dual_guard.travelled > 0:
            self.motionless = 0
        self.primal.shuffle = self.pivots if self.motionless > PATIENCE else 0
        self.dual.shuffle = self.primal.shuffle
        self.basis.spend(4)
        self.basis.pulse.spend(self.primal.screen.work + self.dual.screen.work)
        self.primal.screen.work = self.dual.screen.work = 0
        return RUNNING if self.stalled < self.longest_stall() else INACCURATE

    cdef Status stop_reason(self) noexcept nogil:
        if self.primal.level == 0:
            return COMPLETE
        if self.primal.level <= self.end:
            return R_MIN
        return MAX_KNOTS if self.record.count >= self.max_knots else RUNNING

    cdef int moving(self) noexcept nogil:
        """The number of nonzero coefficients inside the segment just travelled."""
        cdef int i, count = 0
        for i in range(self.support.count):
            count += self.support.value.hi[i] != 0 or (
                self.primal_guard.travelled * fabs(self.support.direction.hi[i]) > self.primal.tie)
        return count

    cdef inline double rss(self) noexcept nogil:
        return self.design.squared_norm(
            self.support.index, self.support.count, self.support.value.hi, self.primal.point,
            True)

    cdef double squared_change(self) noexcept nogil:
        """Of the fitted values since the last call, corrections on the way included."""
        cdef Py_ssize_t rows = self.design.rows
        cdef double squares
        if not self.design.euclidean:
            return self.primal_guard.travelled ** 2 * self.design.squared_norm(
                self.support.index, self.support.count, self.support.direction.hi,
                self.primal.image.hi, False)
        squares = kernels.squared_distance(self.primal.point, self.last_point, self.design.length)
        if self.design.length > rows:
            squares -= (self.primal.point[rows] - self.last_point[rows]) ** 2
        memcpy(self.last_point, self.primal.point, self.design.length * sizeof(double))
        return squares

    cdef inline double correlation(self, int column) noexcept nogil:
        """With the residual."""
        cdef double result
        if self.tight.count == 0:
            return self.design.marginal[column]
        self.design.correlate(&column, 1, plain(self.primal.point), plain(&result))
        return result

    cdef bint passes_audit(self) noexcept nogil:
        return self.primal_guard.audit() <= 1 and (self.lasso or self.dual_guard.audit() <= 1)

    cdef Status fit_unpenalised(self) except? INACCURATE nogil:
        """Start from a basis of independent unpenalised columns, at their least-squares fit."""
        cdef Event event = Event(JOINS, 0, 1, 0, 0, 0)
        cdef double correlation, tolerance
        cdef int j
        for j in range(self.design.columns):
            if self.tight.bound[j] == 0 and self.tight.count < self.design.max_rank:
                event.column = j
                self.basis.release(event)
                if self.independent(event, SINGULAR if self.basis.extended else 1e-10):
                    self.basis.exchange(event)
                else:
                    self.basis.retract()
                self.basis.spend(4)
        if self.tight.count:
            self.primal_guard.misfit(self.primal.point)
            self.primal_guard.polish(6)
            self.primal_guard.audit()
        if self.primal_guard.failed or self.dual_guard.failed:
            return INACCURATE
        tolerance = FAIL_ROUNDING * self.primal.size + SPENT * self.primal.base
        for j in range(self.design.columns):
            if self.tight.bound[j] == 0:
                correlation = self.correlation(j)
                if not fabs(correlation) <= tolerance:
                    return UNBOUNDED_DUAL
                if self.tight.position[j] == OUTSIDE:
                    self.primal.leeway = max(self.primal.leeway, 2 * fabs(correlation))
        return RUNNING

    cdef double first_knot(self) noexcept nogil:
        cdef double correlation, r = 0
        cdef int j
        for j in range(self.design.columns):
            if 0 < self.tight.bound[j] < INFINITY:
                correlation = self.correlation(j)
                if fabs(correlation) > self.primal.tie + self.primal.leeway:
                    r = max(r, fabs(correlation) / self.tight.bound[j])
        return r
