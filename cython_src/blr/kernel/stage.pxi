cdef class Stage:
    """An array that is a pure function of some parameters, and is computed only when they change.

    Two copies are held: one for the walker's position, and one for its latest proposal.
    """

    cdef readonly object inputs, upstream, shape
    cdef object outputs
    cdef const int[:, ::1] runs  # the start and length of each unbroken run of inputs
    cdef double[:, ::1] keys
    cdef void* buffers[2]
    cdef bint filled[2]
    cdef int kept

    def __init__(self, inputs, upstream, shape, dtype=np.float32):
        self.upstream, self.shape = upstream, shape
        self.inputs = np.unique(np.concatenate([inputs, *[s.inputs for s in upstream]])).astype(int)
        runs = np.split(self.inputs, np.flatnonzero(np.diff(self.inputs) > 1) + 1)
        self.runs = np.array([(run[0], len(run)) for run in runs if len(run)], np.intc).reshape(-1, 2)
        self.keys = np.zeros((2, len(self.inputs) + 1))
        self.outputs = [aligned(shape, dtype) for _ in range(2)]
        for slot in range(2):
            self.buffers[slot] = <void*><size_t>self.outputs[slot].ctypes.data

    cdef int compute(self, const double* values, void* out) except -1 nogil:
        with gil:
            raise NotImplementedError

    cdef inline bint holds(self, int slot, const double* values) noexcept nogil:
        cdef const double* key = &self.keys[slot, 0]
        cdef Py_ssize_t i
        for i in range(self.runs.shape[0]):
            if memcmp(key, values + self.runs[i, 0], self.runs[i, 1] * sizeof(double)):
                return False
            key += self.runs[i, 1]
        return self.filled[slot]

    cdef inline void* get(self, const double* values) except NULL nogil:
        cdef int spare = 1 - self.kept
        cdef double* key = &self.keys[spare, 0]
        cdef Py_ssize_t i
        if self.holds(self.kept, values):
            return self.buffers[self.kept]
        if not self.holds(spare, values):
            self.filled[spare] = False
            self.compute(values, self.buffers[spare])
            for i in range(self.runs.shape[0]):
                memcpy(key, values + self.runs[i, 0], self.runs[i, 1] * sizeof(double))
                key += self.runs[i, 1]
            self.filled[spare] = True
        return self.buffers[spare]

    cdef inline void keep(self, const double* values) noexcept nogil:
        if self.holds(1 - self.kept, values):
            self.kept = 1 - self.kept

    def __call__(self, const double[::1] values):
        return self.outputs[self.get(&values[0]) == self.buffers[1]].copy()


cdef class PriorFactor:
    """A factor of the prior that no single parameter's prior can express."""

    cdef double log_density(self, const double* values) except? -1 nogil:
        return 0


cdef object as_array(const double* values, int n):
    """A copy of the first n values, for a part that is written in Python."""
    return np.array(<double[:n]><double*>values)
