# Puts an empty basis where an earlier run of the same problem stood.

cdef State restore_basis(ErrorControl primal, ErrorControl dual, const int* columns,
                         const double* values, int k) except? STALLED nogil:
    """The arrays hold the k members of the support, and then those of the tight set."""
    cdef double correlation
    cdef int slot, j
    primal.design.make_room(2 * k)
    for slot in range(k):
        primal.own.append(columns[slot], 0)
        dual.own.append(columns[k + slot], 0)
        put(primal.own.value, slot, values[slot])
        put(dual.own.value, slot, values[k + slot])
        primal.basis.inverse.widen()
    primal.recompute(primal.side.point)
    dual.recompute(dual.side.point)

    # A value of zero has no sign, but the correlations show it.
    for slot in range(k):
        j = dual.own.index[slot]
        primal.side.correlate(&j, 1, primal.side.point, &correlation)
        set_sign(dual.own, slot, copysign(1, correlation))
        j = primal.own.index[slot]
        dual.side.correlate(&j, 1, dual.side.point, &correlation)
        set_sign(primal.own, slot, copysign(1, -correlation))
    if not primal.basis.reinvert():
        return SINGULAR_BASIS
    primal.basis.inverse.multiply(plain(dual.own.target), False, primal.own.direction)
    primal.side.update_size()
    dual.side.update_size()
    primal.drift = dual.drift = INFINITY  # so that both points are corrected at the first chance
    return RUNNING


cdef inline void set_sign(Members members, int slot, double sign) noexcept nogil:
    members.add_to_checksums(slot, -1)
    members.assign(slot, members.index[slot], sign)
