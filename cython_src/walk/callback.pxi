from cpython.pycapsule cimport PyCapsule_New


cdef class Callback:
    """A target made of Python functions of x. `log_prior` may be None."""

    cdef Target target
    cdef object log_likelihood, log_prior
    cdef int n

    def __init__(self, int n, log_likelihood, log_prior):
        self.n, self.log_likelihood, self.log_prior = n, log_likelihood, log_prior
        self.target = Target(<void*>self, _log_prior, _log_likelihood, _accept)

    @property
    def capsule(self):
        """Valid while this object lives."""
        return PyCapsule_New(&self.target, "hpcblr.target", NULL)

    cdef double call(self, function, const double* x) except? -1:
        cdef double[::1] copy = np.empty(self.n)
        memcpy(&copy[0], x, self.n * sizeof(double))
        return function(copy.base)


cdef double _log_prior(void* model, const double* x) except? -1 nogil:
    with gil:
        if (<Callback>model).log_prior is None:
            return 0
        return (<Callback>model).call((<Callback>model).log_prior, x)


cdef double _log_likelihood(void* model, const double* x) except? -1 nogil:
    with gil:
        return (<Callback>model).call((<Callback>model).log_likelihood, x)


cdef void _accept(void* model) noexcept nogil:
    pass
