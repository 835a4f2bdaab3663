# The way out of a long computation: Ctrl-C, progress and cancellation.

from cpython.exc cimport PyErr_CheckSignals

cdef double WORK_PER_POLL = 1e8  # multiply-adds: a few hundredths of a second


@cython.final
cdef class WorkMeter:
    """Calls back into Python after each slice of work. An exception there ends the run."""

    cdef object callback
    cdef double work

    def __init__(self, callback):
        self.callback = callback

    cdef inline int spend(self, double work) except -1 nogil:
        self.work += work
        if self.work > WORK_PER_POLL:
            self.work = 0
            with gil:
                PyErr_CheckSignals()
                self.callback()
        return 0
