# The simplex basis. `support` is A with signs s and coefficients theta; `tight` is E with signs z
# and multipliers u; the inverse is that of M = G[E, A], with a row per member of the support.

cdef enum Kind:
    NOTHING  # the step reached its limit
    JOINS  # the constraint of a column becomes tight, and the column joins the other side
    LEAVES  # a member's value reaches zero

cdef struct Block:
    Kind kind
    int column
    double sign
    double step
    double rate  # how fast its slack shrinks
    double excess  # the worst violation after the step, net of the relative tolerance


@cython.final
cdef class Basis:
    """The two sets and the inverse. A pivot is `release`, then `propose`, then `exchange`."""

    cdef Memory memory
    cdef Design design
    cdef WorkMeter meter
    cdef Members support, tight
    cdef Inverse inverse
    cdef GramCache cache
    cdef bint extended
    cdef bint rising  # the primal level, which reverses the direction of the coefficients
    cdef int freed  # the slot in the support whose coefficient reached zero, or -1
    cdef Block released
    # The update is made from the inverse's own products, even where the multipliers follow a
    # refined ray. Then it stays the exact inverse of one nearby matrix; a mix would drift away.
    cdef Vector ray, column, pivot, products

    def __init__(self, Design design, w, v, WorkMeter meter, bint extended):
        cdef int capacity = design.max_rank + 2
        self.memory = Memory()
        self.design, self.meter, self.extended, self.freed = design, meter, extended, -1
        self.support = Members(design, w, -1, extended)
        self.tight = Members(design, v, 1, extended)
        self.inverse = Inverse(design.team, extended)
        self.cache = GramCache(design, extended)
        self.products = self.memory.vector(capacity, extended)
        self.ray = self.memory.vector(capacity, extended)
        self.column = self.memory.vector(capacity, extended)
        self.pivot = self.memory.vector(1, extended)

    cdef int spend(self, double passes) except -1 nogil:
        """Account for this many passes over the active columns and the inverse."""
        cdef double k = self.inverse.size + 16
        cdef double work = k * (self.design.column_work + k) + 8 * self.design.length
        return self.meter.spend(passes * work * (6 if self.extended else 1))

    cdef inline int make_room(self) except -1 nogil:
        """For the next pivot."""
        self.design.make_room(2)
        return self.cache.make_room()

    cdef void gram(self, int column, Members members, Vector out) noexcept nogil:
        """out = G[members, column]."""
        clear(out, padded(members.count))
        self.cache.fetch(column, members.index, members.count, out)

    cdef void release(self, Block event) noexcept nogil:
        """Make the direction of the multipliers the one ray that a primal event frees."""
        self.released = event
        if event.kind == JOINS:
            self.tight.append(event.column, event.sign)
        else:
            self.freed = self.support.position[event.column]
            self.support.vacate(self.freed)  # it may return with the other sign
        self.solve_ray()

    cdef void solve_ray(self) noexcept nogil:
        cdef int k = self.inverse.size
        if self.released.kind == JOINS:
            self.gram(self.released.column, self.support, self.products)
            self.inverse.multiply(self.products, True, self.ray)
            put(self.ray, k, -1)
        else:
            self.inverse.row(self.freed, self.ray)
        if self.released.sign > 0:
            negate(self.ray, k + 1)
        copy(self.ray, padded(k + 1), self.tight.direction)

    cdef void retract(self) noexcept nogil:
        """Undo `release`."""
        if self.freed < 0:
            self.tight.remove(self.inverse.size)
        else:
            self.support.assign(self.freed, self.support.index[self.freed],
                                self.support.sign[self.freed])
            self.freed = -1

    cdef double propose(self, Block event) noexcept nogil:
        """Prepare the exchange for a dual event.

        Returns the pivot relative to the change in it that a unit change in G could make.
        """
        cdef int k = self.inverse.size
        cdef double pivot
        if event.kind == JOINS:
            self.gram(event.column, self.tight, self.products)
            self.inverse.multiply(self.products, False, self.column)
            put(self.column, k, -1)
        else:
            self.inverse.column(self.tight.position[event.column], self.column)
        pivot = self.find_pivot(event, self.tight.direction)
        if not fabs(self.find_pivot(event, self.ray) - pivot) <= PIVOT_MISMATCH * fabs(pivot):
            copy(self.tight.direction, k + 1, self.ray)  # the inverse is beyond saving
            self.find_pivot(event, self.ray)
        return fabs(pivot) / (norm(self.ray.hi, k + 1) * norm(self.column.hi, k + 1))

    cdef double propose_same(self, Block event) noexcept nogil:
        """Like `propose`, where the released column itself joins a support that is the tight set.

        M is then symmetric, so the ray is already the column of its inverse.
        """
        cdef int i, k = self.inverse.size
        cdef double sign = -1 if event.sign > 0 else 1
        if self.extended:
            return self.propose(event)
        clear(self.column, padded(k + 1))
        for i in range(k):
            self.column.hi[i] = sign * self.ray.hi[self.tight.position[self.support.index[i]]]
        self.column.hi[k] = -1
        self.gram(event.column, self.tight, self.products)
        return fabs(self.find_pivot(event, self.ray)) / dot(self.ray.hi, self.ray.hi, k + 1)

    cdef double find_pivot(self, Block event, Vector ray) noexcept nogil:
        if event.kind == JOINS:
            kernels.dots(rows_of(ray, 0), 1, self.products, padded(self.tight.count), self.pivot)
        else:
            copy(at(ray, self.tight.position[event.column]), 1, self.pivot)
        return self.pivot.hi[0]

    cdef int exchange(self, Block event) except -1 nogil:
        """Finish the proposed pivot, and update the direction of the coefficients.

        Growing, shrinking and replacing a row or a column are all one rank-one update of the
        inverse bordered with zeros. It zeroes the row and the column of whatever leaves.
        """
        cdef int row = self.freed, k = self.inverse.size
        cdef int column = self.tight.position[event.column] if event.kind == LEAVES else -1
        cdef bint bordered = row < 0 or column < 0
        cdef Vector change
        self.freed = -1
        if event.kind == JOINS and row >= 0 and event.column == self.support.index[row]:
            self.support.assign(row, event.column, event.sign)
            return 0
        if bordered:
            self.inverse.widen()
        if event.kind == JOINS:
            self.support.append(event.column, event.sign)

        change = self.inverse.subtract(self.column, self.ray, self.pivot)
        kernels.dots(rows_of(self.ray, 0), 1, plain(self.tight.target), padded(self.tight.count),
                     self.pivot)
        negate(self.pivot, self.rising)
        kernels.combine(rows_of(change, 0), 1, self.pivot, padded(self.inverse.size),
                        self.support.direction)

        if row >= 0:
            self.support.remove(row)
        if column >= 0:
            self.tight.remove(column)
        if row >= 0 or column >= 0:
            self.inverse.drop(row if row >= 0 else k, column if column >= 0 else k, bordered)
        return 0

    cdef int reinvert(self) except -1 nogil:
        """Invert M afresh, which reorders the tight set. Returns whether M was nonsingular."""
        cdef int i, swapped, k = self.inverse.size
        self.inverse.settle()
        for i in range(k):
            self.gram(self.tight.index[i], self.support,
                      at(self.inverse.settled, i * self.inverse.stride))
            self.spend(1)
        for i in range(k):
            swapped = self.inverse.eliminate(i, self.column, self.products, self.pivot)
            if swapped < 0:
                return False
            self.tight.exchange(i, swapped)
            self.spend(0.5)
        return True
