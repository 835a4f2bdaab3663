# From the LASSO's solution at r to the Dantzig selector's, for w = v.
#
# The LASSO's solution is a feasible vertex with E = A. It is optimal if the objective is tilted by
# -q'Z theta / t, for q = residual - r Z u, any u with the signs of theta, and t = r. As t rises,
# the tilt fades. The dual of the tilted problem has the form of the primal:
#
#            values   point         constraints                      level
#   primal   -t u     q + t Z u     |z_j'point| <= w_j level         t, rising at unit speed
#   dual     theta    y - Z theta   |z_i'point| <= v_i level         r
#
# So the same pivots follow it, with E held as the support and A as the tight set.

cdef double START_SHARE = 0.1  # of the mean coefficient, for |u|: from 0.01 to 1 it matters little


cdef double trade_places(ErrorControl primal, ErrorControl dual) except -1:
    """Turn the LASSO's basis into the tilted dual's. Returns a t at which the tilt is lost."""
    cdef Side leader = primal.side, follower = dual.side
    cdef Members support = leader.own, tight = leader.other
    cdef Py_ssize_t length = leader.design.length
    cdef double start = START_SHARE * support.cost() / l1_norm(support.target, support.count)
    cdef int i
    for i in range(support.count):
        tight.value.hi[tight.position[support.index[i]]] = support.value.hi[i]
        support.sign[i], support.target[i] = -support.sign[i], -support.target[i]
        support.value.hi[i] = start * support.sign[i]
    negate(support.direction, support.count)
    support.stale = primal.basis.rising = True

    follower.attach(leader.response)
    copy(plain(leader.point), length, plain(follower.point))
    follower.level = follower.scale = leader.scale = leader.level
    follower.first_level, follower.bound_shift = leader.first_level, leader.bound_shift
    leader.design.image(support.index, support.count, support.value, leader.image)
    add_multiple(plain(leader.point), 1, length, leader.image)
    leader.attach(follower.response.with_image(leader.design, leader.image.hi))
    leader.fall = -1
    leader.update_size()
    follower.update_size()
    primal.peak_size = leader.size
    return leader.base / (DBL_EPSILON * leader.least_bound)


cdef State check_crossover(ErrorControl primal, ErrorControl dual,
                           NullTest null_test) except? STALLED:
    """Check both points against all constraints. If they pass, the primal's values become u."""
    cdef Members multipliers = primal.own
    cdef int i
    dual.correct(thorough=True)
    if dual.failure or not (primal.audit() <= 1 and dual.audit() <= 1
                            and primal.feasible(URGENT) and dual.feasible(URGENT)):
        return FAILED_AUDIT
    if dual.own.cost() == 0:  # then r_max was wrong: unpenalised columns are nearly dependent
        return FAILED_AUDIT
    if null_test is not None:
        null_test.dual = primal.side
        if null_test.passes(Block(JOINS, 0, 0, 0, 0, 0)):
            return UNBOUNDED_DUAL
    for i in range(multipliers.count):
        multipliers.value.hi[i] /= -primal.side.level
    return R_MIN
