from cpython.pycapsule cimport PyCapsule_New


cdef class Callback:
    """A target whose likelihood is a Python function of n coordinates."""

    cdef Target target
    cdef object function
    cdef int n

    def __init__(self, int n, function):
        self.n, self.function = n, function
        self.target = Target(<void*>self, _log_prior, _log_likelihood, _accept)

    @property
    def capsule(self):
        """Valid while this object lives."""
        return PyCapsule_New(&self.target, "hpcblr.target", NULL)

    cdef double call(self, const double* x) except? -1:
        cdef double[::1] copy = np.empty(self.n)
        memcpy(&copy[0], x, self.n * sizeof(double))
        return self.function(copy.base)


cdef double _log_prior(void* model, const double* x) except? -1 nogil:
    return 0


cdef double _log_likelihood(void* model, const double* x) except? -1 nogil:
    with gil:
        return (<Callback>model).call(x)


cdef void _accept(void* model) noexcept nogil:
    pass
