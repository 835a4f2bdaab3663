"""The core, with doors into its parts. Only the tests build it."""

include "_core.pyx"


cdef Vector lend(Memory memory, values, Py_ssize_t size, bint extended=False) except *:
    """A padded copy of the values."""
    cdef Vector vector = memory.vector(size + PAD, extended)
    for i, value in enumerate(values):
        vector.hi[i] = value
    return vector


cdef object fetch(const double* values, Py_ssize_t count):
    return np.array([values[i] for i in range(count)])


cdef class InverseProbe:
    cdef Inverse inverse

    def __init__(self, matrix, bint extended):
        """Starts as the matrix itself."""
        self.inverse = Inverse(ALONE, extended)
        for _ in matrix:
            self.inverse.widen()
        for (i, j), value in np.ndenumerate(matrix):
            self.inverse.settled.hi[<int>i * self.inverse.stride + <int>j] = value

    cdef Vector vector(self, Memory memory, values) except *:
        return lend(memory, values, self.inverse.size, self.inverse.extended)

    def invert(self):
        """Returns the row swaps."""
        cdef Memory m = Memory()
        return [
            self.inverse.eliminate(step, self.vector(m, []), self.vector(m, []), self.vector(m, []))
            for step in range(self.inverse.size)
        ]

    def widen(self):
        self.inverse.widen()

    def drop(self, int i, int j, bint bordered):
        self.inverse.drop(i, j, bordered)

    def subtract(self, column, row, pivot):
        cdef Memory m = Memory()
        self.inverse.subtract(self.vector(m, column), self.vector(m, row), self.vector(m, [pivot]))

    def multiply(self, x, bint transposed):
        cdef Memory m = Memory()
        cdef Vector out = self.vector(m, [])
        self.inverse.multiply(self.vector(m, x), transposed, out)
        return fetch(out.hi, self.inverse.size)

    def line(self, int i, bint column):
        cdef Memory m = Memory()
        cdef Vector out = self.vector(m, [])
        if column:
            self.inverse.column(i, out)
        else:
            self.inverse.row(i, out)
        return fetch(out.hi, self.inverse.size)


def products(Design design, const int[::1] members, weights, const int[::1] others, bint extended):
    """Of the others with a combination of the members: exact, estimated, and the margins."""
    cdef Memory m = Memory()
    cdef int count = len(others)
    cdef Vector image = lend(m, [], design.length, extended)
    cdef Vector exact = lend(m, [], count, extended), rough = lend(m, [], count)
    design.make_room(len(members))
    if isinstance(design, DenseDesign):
        (<DenseDesign>design).use_coarse_copy(WorkMeter(int))
    design.image(&members[0], len(members), lend(m, weights, len(weights), extended), image)
    design.correlate(&others[0], count, image, exact)
    margin = design.estimate(&others[0], count, image.hi, norm(image.hi, design.length), rough.hi)
    spread = np.array([design.spread[j] if design.spread else 1 for j in others])
    return fetch(exact.hi, count), fetch(rough.hi, count), margin * spread


def cached_entries(Design design, requests):
    """G[index, column] for each request, from one cache."""
    cdef GramCache cache = GramCache(design, False)
    cdef Memory m = Memory()
    cdef Vector out = lend(m, [], design.columns)
    cdef const int[::1] index
    results = []
    for column, index in requests:
        design.make_room(len(index))
        cache.make_room()
        cache.fetch(column, &index[0], len(index), out)
        results.append(fetch(out.hi, len(index)))
    return results


cdef Side side_of(Homotopy core, bint primal):
    return core.primal if primal else core.dual


def pivot(Homotopy core):
    core.state = core.pivot()
    core.state = core.failure() or core.state


def members(Homotopy core, bint primal):
    """A side's columns, values and direction."""
    cdef Members own = side_of(core, primal).own
    index = np.array([own.index[i] for i in range(own.count)], int)
    return index, fetch(own.value.hi, own.count), fetch(own.direction.hi, own.count)


def candidates(Homotopy core, bint primal, double step):
    """What the screen offers for a step along the side's direction, and the level there."""
    cdef Side side = side_of(core, primal)
    if side.gram_columns is not None:
        side.gram_columns.cover(side.own)
    side.update_image()
    level = side.level - primal * step
    return [side.screen.candidates[i] for i in range(side.candidates(step, level))], level


def scale_values(Homotopy core, bint primal, double factor):
    """Spoil the values behind a side's back."""
    cdef Members own = side_of(core, primal).own
    for i in range(own.count):
        own.value.hi[i] *= factor


def scale_inverse(Homotopy core, double factor):
    cdef Inverse inverse = core.basis.inverse
    inverse.settle()
    for i in range(inverse.stride * inverse.stride):
        inverse.settled.hi[i] *= factor


def count_motionless_pivot(Homotopy core):
    """As if in a cycle. Returns the two sides' tie breakers if they are set."""
    core.primal_control.travelled = core.dual_control.travelled = 0
    core.state = core.prevent_cycling()
    return tuple(filter(None, (core.primal.tie_breaker, core.dual.tie_breaker)))


def chosen_among_ties(Homotopy core, rates, uint64_t seed):
    cdef Block event = Block(NOTHING, -1, 0, 0, 0, 0)
    cdef double best = 0
    core.primal.tie_breaker = seed
    for column, rate in enumerate(rates):
        core.primal.consider(&event, &best, Block(JOINS, column, 1, 0, rate, 0))
    return event.column


def dual_event_after(Homotopy core, int column, double sign):
    """The column that blocks the dual step once this constraint is tight, or None."""
    cdef Block event = Block(JOINS, column, sign, 0, 0, 0)
    core.basis.release(event)
    core.dual_step(&event)
    return None if event.kind == NOTHING else event.column


def rays_after_spoiling(Homotopy core, int column, double factor):
    """Spoil the inverse's own ray for a new constraint, and propose that column for the support.

    Returns the ray that the update would use, and the one that the multipliers follow.
    """
    cdef Block event = Block(JOINS, column, 1, 0, 0, 0)
    core.basis.release(event)
    for i in range(core.tight.count - 1):
        core.basis.ray.hi[i] *= factor
    core.basis.propose(event)
    return fetch(core.basis.ray.hi, core.tight.count), members(core, False)[2]


def is_independent(Homotopy core, int column):
    cdef Block event = Block(JOINS, column, 1, 0, 0, 0)
    core.basis.release(event)
    return bool(core.independent(event, SLIGHT))


def reverse_sign(Homotopy core, int column):
    """So that a member's coefficient seems to be past zero, and falling."""
    core.support.sign[core.support.position[column]] *= -1
