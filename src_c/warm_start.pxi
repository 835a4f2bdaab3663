# Puts an empty basis where an earlier attempt stood, from that one's record.

cdef Status restore_basis(ErrorControl primal, ErrorControl dual, Record record, Py_ssize_t knot,
                          bint lasso) except? STALLED nogil:
    """Take the basis of the segment above the knot, at the top of that segment."""
    cdef Py_ssize_t entry, first = record.start(knot), stop = record.start(knot + 1)
    cdef double correlation
    cdef int slot, j, k = stop - first
    primal.design.make_room(2 * k)
    for slot in range(k):
        if not (enter(primal.own, record.feature(record.primal, first + slot))
                and enter(dual.own, record.feature(record.dual, first + slot))):
            return SINGULAR_BASIS
        put(dual.own.value, slot, record.value(record.dual, first + slot))
        primal.basis.inverse.widen()
    for entry in range(record.start(knot - 1), first):
        slot = primal.own.position[record.feature(record.primal, entry)]
        if slot >= 0:
            put(primal.own.value, slot, record.value(record.primal, entry))
    primal.recompute(primal.side.point)
    dual.recompute(dual.side.point)

    # The record has no signs for values that are zero, but the correlations show them.
    for slot in range(k):
        j = dual.own.index[slot]
        primal.side.correlate(&j, 1, primal.side.point, &correlation)
        set_sign(dual.own, slot, copysign(1, correlation))
        j = primal.own.index[slot]
        if lasso:
            primal.side.correlate(&j, 1, primal.side.point, &correlation)
        else:
            dual.side.correlate(&j, 1, dual.side.point, &correlation)
        set_sign(primal.own, slot, copysign(1, correlation if lasso else -correlation))
    if not primal.basis.reinvert():
        return SINGULAR_BASIS
    primal.basis.inverse.multiply(plain(dual.own.target), False, primal.own.direction)
    primal.side.update_size()
    dual.side.update_size()
    primal.drift = dual.drift = INFINITY  # so that both points are corrected at the first chance
    return RUNNING


cdef inline bint enter(Members members, int column) noexcept nogil:
    """False if this attempt has left the column out."""
    if members.position[column] != OUTSIDE:
        return False
    members.append(column, 0)
    return True


cdef inline void set_sign(Members members, int slot, double sign) noexcept nogil:
    members.add_to_checksums(slot, -1)
    members.assign(slot, members.index[slot], sign)
