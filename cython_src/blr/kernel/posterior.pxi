from cpython.object cimport PyObject


cdef class Posterior:
    """The stages as a target for the sampler.

    Coordinate i of the sampler becomes `values[places[i]]` through the prior `rows[i]`; those
    beyond the rows are the last values as they stand. The other values are fixed parameters.
    """

    cdef Target target
    cdef PriorFactor factor
    cdef Ridge ridge
    cdef Noise noise
    cdef const double[:, ::1] rows
    cdef const int[::1] places
    cdef double[::1] values, last
    cdef object stages
    cdef size_t[::1] addresses

    def __init__(self, values, places, rows, Noise noise, PriorFactor factor, Ridge ridge):
        self.values, self.places, self.rows = values.copy(), places.astype(np.intc), rows
        self.last = np.full(len(rows), np.nan)
        self.noise, self.factor, self.ridge = noise, factor, ridge
        self.stages = [*noise.upstream, *([] if ridge is None else [ridge.bearings])]
        for stage in self.stages:
            self.stages.extend([s for s in stage.upstream if s not in self.stages])
        self.addresses = np.array([<size_t><PyObject*>stage for stage in self.stages], np.uintp)
        self.target = Target(<void*>self, _log_prior, _log_likelihood, _accept)

    @property
    def capsule(self):
        """Valid while this object lives."""
        return PyCapsule_New(&self.target, "hpcblr.target", NULL)

    def log_prior(self, const double[::1] x):
        return _log_prior(<void*>self, &x[0])

    def values_of(self, const double[:, ::1] x):
        cdef double[:, ::1] values = np.empty((x.shape[0], self.values.shape[0]))
        cdef Py_ssize_t row
        for row in range(x.shape[0]):
            self.set_values(&x[row, 0])
            values[row] = self.values
        return np.asarray(values)

    def log_likelihood(self, const double[::1] values):
        return self.at(&values[0])

    cdef double at(self, const double* values) except? -1 nogil:
        cdef double result = self.noise.log_likelihood(values)
        return result if result == result else -INFINITY  # an overflow is a hopeless model

    cdef int set_values(self, const double* x) except -1 nogil:
        cdef Py_ssize_t n = self.last.shape[0], i
        memcpy(&self.values[self.places[n]], x + n, (self.places.shape[0] - n) * sizeof(double))
        for i in range(n):
            if x[i] != self.last[i]:
                self.last[i] = x[i]
                self.values[self.places[i]] = from_normal(&self.rows[i, 0], x[i])
        if self.ridge is not None:
            self.ridge.slide(x, &self.values[0])
        return 0


cdef double _log_prior(void* model, const double* x) except? -1 nogil:
    (<Posterior>model).set_values(x)
    return (<Posterior>model).factor.log_density(&(<Posterior>model).values[0])


cdef double _log_likelihood(void* model, const double* x) except? -1 nogil:
    return (<Posterior>model).at(&(<Posterior>model).values[0])


cdef void _accept(void* model) noexcept nogil:
    cdef Py_ssize_t i
    for i in range((<Posterior>model).addresses.shape[0]):
        (<Stage><void*>(<Posterior>model).addresses[i]).keep(&(<Posterior>model).values[0])
