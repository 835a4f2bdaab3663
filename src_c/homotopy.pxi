# The pivot loop: the parametric dual simplex method, with r as the parameter.

@cython.final
cdef class Homotopy:
    """Follows one path. `start` it, then `run` it as often as needed.

    w and v are zero for an unpenalised column and infinite for an excluded one. Coefficients and
    multipliers are recorded times their units.

    `extended` solves in double-double arithmetic. With `exact_ties` too, it tells columns apart
    down to rounding; without, it gives up on what the rounding of large coefficients would hide.

    With `crossover`, it follows the LASSO to an r_min above 0, and records only the Dantzig
    selector there. That needs w = v and float64. A run that ends otherwise has no result.

    `y_norm` is what the coefficients are too large beside. For a G that may have been rounded,
    `rounding(suspected, rank)` says how coarse that is in a unit G.
    """

    cdef Design design
    cdef Response response
    cdef Basis basis
    cdef Members support, tight
    cdef Side primal, dual
    cdef ErrorControl primal_control, dual_control
    cdef GramColumns gram_columns
    cdef NullTest null_test
    cdef Recorder record
    cdef bint lasso, crossover
    cdef State state
    cdef double end, y_norm
    cdef double cancellation  # the worst so far in an RSS found from a Gram matrix
    cdef double* last_point
    cdef Py_ssize_t max_features, max_knots
    cdef Py_ssize_t pivots, stalled, degenerate_pivots
    cdef Py_ssize_t reinversions_before  # r last fell

    def __init__(self, Design design, Response response, w, v, coef_units, dual_units, callback, *,
                 bint lasso, bint extended, bint exact_ties, double y_norm, rounding,
                 bint crossover=False):
        self.design, self.response, self.y_norm = design, response, y_norm
        self.lasso, self.crossover = lasso or crossover, crossover
        self.basis = Basis(design, w, v, WorkMeter(callback), extended)
        self.support, self.tight = self.basis.support, self.basis.tight
        cdef Py_ssize_t entries = design.rows * design.columns
        if isinstance(design, DenseDesign) and entries > MOST_UNSCREENED:
            (<DenseDesign>design).use_coarse_copy(self.basis.meter)
            if not self.lasso and entries >= GRAM_COLUMNS_ENTRIES and (
                GRAM_COLUMNS_ROWS <= design.rows < design.columns
            ):
                self.gram_columns = GramColumns(design, response, self.support, self.tight,
                                                self.basis.meter)
        self.primal = Side(self.basis, response, self.gram_columns, True, exact_ties)
        self.dual = Side(self.basis, response, self.gram_columns, False, exact_ties)
        self.primal_control = ErrorControl(self.basis, self.primal)
        self.dual_control = ErrorControl(self.basis, self.dual)
        self.null_test = None if rounding is None else NullTest(self.dual, rounding)
        self.last_point = self.basis.memory.doubles(design.length)
        self.record = Recorder(self.basis, coef_units, dual_units)

    def start(self, double r_min, double r_min_ratio, Py_ssize_t max_features,
              Py_ssize_t max_knots):
        """Fit the unpenalised columns and record the first knot."""
        self.max_features, self.max_knots = max_features, max_knots
        with nogil:
            self.state = self.fit_unpenalised()
            if self.state == RUNNING:
                self.primal.first_level = self.primal.level = self.first_knot()
                self.end = max(r_min, r_min_ratio * self.primal.level)
                self.record.append(self.primal.level, self.rss(self.primal), 0)
                self.squared_change()
                self.state = self.stop_reason()

    cdef int resume(self, double r, const int* columns, const double* values, int k) except -1:
        """After `start`, go on from a solution at r with this basis. See `restore_basis`."""
        self.primal.level = r
        with nogil:
            self.state = restore_basis(self.primal_control, self.dual_control, columns, values, k)
        self.record.count = 0
        return self.record.append(r, NAN, 0)

    def run(self, double until, Py_ssize_t size, Team team):
        """Pivot until the path ends, or to a verified knot at or below `until` or with at least
        `size` features."""
        self.design.team = self.basis.inverse.team = team
        with nogil:
            while self.state == RUNNING and self.primal.level > until and not (
                self.record.start(self.record.count) - self.record.start(self.record.count - 1)
                >= size
            ):
                self.state = self.pivot()
                self.state = self.failure() or self.state
            if self.record.count > 1 and self.state <= UNBOUNDED_DUAL and not self.passes_audit():
                self.state = FAILED_AUDIT
                self.record.count -= 1
        if self.crossover and self.state == R_MIN and self.record.count > 1:
            self.state = self.cross_over()

    @property
    def status(self):
        """Why the path ended or was given up, or None if it goes on."""
        return STATE_NAMES[self.state]

    @property
    def knots(self):
        return self.record.count

    @property
    def r(self):
        """The last knot."""
        return self.record.knots[self.record.count - 1].r if self.record.count else INFINITY

    @property
    def r_max(self):
        return self.dual.first_level if self.basis.rising else self.primal.first_level

    def counts(self):
        """Of pivots, scans of all columns, refinements of a direction, and reinversions."""
        cdef ErrorControl primal = self.primal_control, dual = self.dual_control
        return (self.pivots, self.primal.screen.scans + self.dual.screen.scans,
                primal.all_refinements + dual.all_refinements, self.reinversions())

    def condition(self):
        """The largest entry of the basis inverse, or what a Gram matrix's RSS has lost."""
        return max(self.basis.inverse.largest_entry(), self.cancellation)

    def residual_correlation(self):
        """After a complete run: the largest correlation that remains, in units of rounding.

        A tiny one can hide a large part of the least-squares fit of nearly dependent columns,
        so the rounding of huge coefficients does not excuse it.
        """
        cdef double worst = 0
        cdef int j
        if not self.rss(self.primal) > (NO_RESIDUAL * self.primal.base) ** 2:
            return 0
        with nogil:
            for j in range(self.design.columns):
                if self.tight.position[j] != EXCLUDED:
                    worst = max(worst, fabs(self.correlation(j)))
        return worst / (DBL_EPSILON * min(self.primal.size, EXCUSED_GROWTH * self.primal.base))

    def arrays(self):
        """The record. Every knot in it has passed the error control."""
        return self.record.arrays(final=self.state != RUNNING)

    cdef State cross_over(self) except? STALLED:
        """From the end of the LASSO's path to the Dantzig selector at that r."""
        cdef State state = RUNNING
        if self.primal.level != self.end:
            return SINGULAR_BASIS
        self.lasso, self.end = False, trade_places(self.primal_control, self.dual_control)
        null_test, self.null_test = self.null_test, None
        with nogil:
            while state == RUNNING:
                state = self.pivot()
                state = self.failure() or state
        if state == R_MIN:
            state = check_crossover(self.primal_control, self.dual_control, null_test)
        if state != R_MIN:
            return state
        self.record.start_over(self.tight, self.support)
        self.record.append(self.dual.level, self.rss(self.dual), 0)
        return OVERSIZED if self.oversized(self.dual) else R_MIN

    cdef State pivot(self) except? STALLED nogil:
        cdef Block primal_event, dual_event
        cdef State status

        # Primal step: r falls until a constraint becomes tight or a coefficient reaches zero.
        self.basis.make_room()
        if self.basis.rising:
            status = self.tilt_step(&primal_event)
        else:
            status = self.primal_step(&primal_event)
        if status != RUNNING:
            return status

        # Dual step: u moves along the freed ray until a feature enters or a constraint leaves.
        self.basis.release(primal_event)
        if self.lasso:
            dual_event = primal_event
            if primal_event.kind == JOINS and not self.independent(primal_event, RATE_ROUNDING):
                dual_event.kind = NOTHING
            elif primal_event.kind == LEAVES:
                self.basis.propose(dual_event)
        else:
            self.dual_step(&dual_event)
        if dual_event.kind == NOTHING or self.support.count + (dual_event.kind == JOINS) - (
            primal_event.kind == LEAVES
        ) > self.design.max_rank:
            return self.unbounded_ray(primal_event)

        self.basis.exchange(dual_event)
        return self.prevent_cycling()

    cdef inline State failure(self) noexcept nogil:
        return self.primal_control.failure or self.dual_control.failure

    cdef State primal_step(self, Block* event) except? STALLED nogil:
        cdef double top = self.record.knots[self.record.count - 1].r
        cdef double slope = self.tight.cost()
        # Errors matter relative to the r at which the dual objective would vanish.
        if self.lasso:
            self.primal.scale = top + LASSO_SCALE * self.primal.first_level
        else:
            self.primal.scale = top + (self.support.cost() / slope if slope > 0 else 0)
        self.primal.set_tie()
        if self.primal_control.step(self.end, event):
            return self.primal_control.failure
        if self.primal_control.travelled == 0 and event.kind != NOTHING:
            if event.kind == LEAVES:
                self.record.erase(event.column)
            return RUNNING

        if self.support.count > self.max_features and self.moving() > self.max_features:
            return MAX_FEATURES
        if self.oversized(self.primal):
            return OVERSIZED
        # A step too short to change r in float64 can still move the coefficients a long way.
        self.primal.level = self.end if event.kind == NOTHING else max(
            self.end, min(self.primal.level, nextafter(top, 0)))
        if self.at_end():
            self.primal.level = self.end
        if self.primal.level < top * (1 - TIE_SHARE):
            self.stalled, self.reinversions_before = 0, self.reinversions()
        self.record.append(self.primal.level, self.rss(self.primal), self.squared_change())
        return self.stop_reason()

    cdef State tilt_step(self, Block* event) except? STALLED nogil:
        """The primal step of a crossover, which has no knots."""
        cdef double before = self.primal.level
        if self.primal_control.step(self.end, event):
            return self.primal_control.failure
        if before < self.primal.level * (1 - TIE_SHARE):
            self.stalled, self.reinversions_before = 0, self.reinversions()
        return R_MIN if event.kind == NOTHING else RUNNING

    cdef inline bint oversized(self, Side theta) noexcept nogil:
        cdef double size = l1_norm(theta.own.value.hi, theta.own.count)
        return CERTIFIED_ROUNDING * size > SAFE_GROWTH * self.y_norm

    cdef inline bint at_end(self) noexcept nogil:
        """Whether the r that is left is mere rounding, so that this knot serves as the end."""
        cdef double bound = self.primal_control.greatest_bound
        cdef double left = (self.primal.level - self.end) * bound
        if self.primal.exact_ties:
            return left <= self.primal.tie
        return left <= max(NEGLIGIBLE_REST * min(self.primal.scale * bound, self.primal.base),
                           FEW_TIES * self.primal.tie)

    cdef int dual_step(self, Block* event) except -1 nogil:
        self.dual_control.find(0, event)
        while event.kind != NOTHING and self.spurious(event[0]):
            self.dual.floor = 2 * event.rate
            event[0] = self.dual_control.test(0)
        if self.null_test is not None and self.null_test.passes(event[0]):
            event.kind = NOTHING
        if event.kind != NOTHING:
            self.dual_control.approach(0, event)
        if event.kind != NOTHING:
            self.dual_control.arrive(event[0])
            self.basis.propose(event[0])
        return 0

    cdef inline bint spurious(self, Block event) noexcept nogil:
        """Whether rounding in G alone could be what moves a dual constraint to its bound."""
        return (not self.dual.exact_images and event.rate <= SLIGHT * self.dual.speed
                and not self.basis.propose(event) > RATE_ROUNDING)

    cdef int independent(self, Block event, double least_pivot) except -1 nogil:
        """Propose that a released column enter the support too; say if it adds a dimension."""
        if self.basis.propose_same(event) > WEAK_PIVOT:
            return True
        self.dual.update_image()
        self.dual_control.refine(thorough=True)
        return self.basis.propose(event) > (
            EXTENDED_PIVOT * self.tight.count if self.dual.exact_images else least_pivot)

    cdef State unbounded_ray(self, Block event) noexcept nogil:
        """No dual step answers the event: the problem is infeasible, or else that is rounding."""
        cdef double violation = event.rate * self.primal.level
        cdef double rounding = 0 if self.null_test is None else self.null_test.shown
        self.basis.retract()
        if self.basis.rising:  # no objective falls for ever
            return SINGULAR_BASIS
        if self.primal.level * self.primal_control.greatest_bound < min(
            rounding * self.primal.size,
            SAFE_GROWTH * min(self.primal.least_bound * self.primal.first_level, self.y_norm)
        ):  # c is in the range of G, to within its rounding
            self.record.knots[self.record.count - 1].r = self.end
            return R_MIN if self.end else COMPLETE
        if event.kind == LEAVES:
            return UNBOUNDED_DUAL if rounding else SINGULAR_BASIS
        if 2 * violation > (FAIL_ROUNDING * self.primal.size
                            + self.primal.allowed_violation(event.column)):
            return UNBOUNDED_DUAL
        self.primal.bound_shift = SHIFT_MARGIN * max(violation, self.primal.bound_shift)
        return self.count_stall()

    cdef inline State count_stall(self) noexcept nogil:
        """Exact ties may take many pivots. An inverse that wears out meanwhile shows rounding."""
        self.stalled += 1
        if not self.basis.extended and (
            self.reinversions() - self.reinversions_before > STALLED_REINVERSIONS
        ):
            return STALLED
        if self.stalled >= MOST_STALLS + STALLS_PER_RANK * self.design.max_rank:
            return STALLED
        return RUNNING

    cdef inline Py_ssize_t reinversions(self) noexcept nogil:
        return self.primal_control.reinversions + self.dual_control.reinversions

    cdef State prevent_cycling(self) except? STALLED nogil:
        """Only pivots that move neither side can cycle, and random choices break any cycle."""
        self.pivots += 1
        self.degenerate_pivots += 1
        if self.primal_control.travelled > 0 or self.dual_control.travelled > 0:
            self.degenerate_pivots = 0
        self.dual.tie_breaker = self.primal.tie_breaker = (
            self.pivots if self.degenerate_pivots > DEGENERATE_PIVOT_LIMIT else 0)
        self.basis.spend(4)
        self.basis.meter.spend(self.primal.screen.work + self.dual.screen.work)
        self.primal.screen.work = self.dual.screen.work = 0
        return self.count_stall()

    cdef State stop_reason(self) noexcept nogil:
        if self.primal.level == 0:
            return COMPLETE
        if self.primal.level <= self.end:
            return R_MIN
        return MAX_KNOTS if self.record.count >= self.max_knots else RUNNING

    cdef int moving(self) noexcept nogil:
        """The number of nonzero coefficients inside the segment just travelled."""
        cdef double step = self.primal_control.travelled
        cdef int i, count = 0
        for i in range(self.support.count):
            count += self.support.value.hi[i] != 0 or (
                step * fabs(self.support.direction.hi[i]) > self.primal.tie)
        return count

    cdef inline double rss(self, Side theta) noexcept nogil:
        if not self.design.euclidean and self.response.total_squares > 0:
            self.cancellation = max(self.cancellation, (theta.size / theta.base) ** 2)
        return self.response.rss(self.design, theta.own.index, theta.own.count, theta.own.value.hi,
                                 theta.point)

    cdef double squared_change(self) noexcept nogil:
        """Of the fitted values since the last call, corrections on the way included."""
        cdef Py_ssize_t length = self.design.length
        cdef double squares = 0
        cdef int i
        if not self.design.euclidean:
            for i in range(self.support.count):
                squares += (self.support.direction.hi[i]
                            * self.primal.image.hi[self.support.index[i]])
            return max(squares, 0) * self.primal_control.travelled ** 2
        add_multiple(plain(self.primal.point), -1, length, plain(self.last_point))
        squares = self.design.squared_norm(self.last_point)
        memcpy(self.last_point, self.primal.point, length * sizeof(double))
        return squares

    cdef inline double correlation(self, int column) noexcept nogil:
        """With the residual."""
        cdef double result
        if self.tight.count == 0:
            return self.response.marginal[column]
        self.primal.correlate(&column, 1, self.primal.point, &result)
        return result

    cdef bint passes_audit(self) noexcept nogil:
        return self.primal_control.audit() <= 1 and (self.lasso or self.dual_control.audit() <= 1)

    cdef State fit_unpenalised(self) except? STALLED nogil:
        """Start from a basis of independent unpenalised columns, at their least-squares fit."""
        cdef Block event = Block(JOINS, 0, 1, 0, 0, 0)
        cdef double correlation, tolerance
        cdef int j
        for j in range(self.design.columns):
            if self.tight.bound[j] == 0 and self.tight.count < self.design.max_rank:
                event.column = j
                self.basis.make_room()
                self.basis.release(event)
                if self.independent(event, RATE_ROUNDING if self.basis.extended else SLIGHT):
                    self.basis.exchange(event)
                else:
                    self.basis.retract()
                self.basis.spend(4)
        if self.tight.count:
            self.primal_control.equation_error(self.primal.point)
            self.primal_control.refine_values(START_ROUNDS)
            self.primal_control.audit()
        if self.failure():
            return self.failure()
        if self.oversized(self.primal):
            return OVERSIZED
        tolerance = FAIL_ROUNDING * self.primal.size + NEGLIGIBLE_REST * self.primal.base
        for j in range(self.design.columns):
            if self.tight.bound[j] == 0:
                correlation = self.correlation(j)
                if not fabs(correlation) <= tolerance:
                    return UNBOUNDED_DUAL
                if self.tight.position[j] == OUTSIDE:
                    self.primal.bound_shift = max(self.primal.bound_shift, 2 * fabs(correlation))
        return RUNNING

    cdef double first_knot(self) noexcept nogil:
        cdef double correlation, r = 0
        cdef double rounding = min(self.primal.tie + self.primal.bound_shift,
                                   FAIL_ROUNDING * self.primal.size)
        cdef int j
        for j in range(self.design.columns):
            if 0 < self.tight.bound[j] < INFINITY:
                correlation = self.correlation(j)
                if fabs(correlation) > rounding:
                    r = max(r, fabs(correlation) / self.tight.bound[j])
        return r
