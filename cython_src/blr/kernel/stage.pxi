cdef class Stage:
    """An array that is a pure function of some parameters, and is computed only when they change.

    Two copies are held: one for the walker's position, and one for its latest proposal.
    """

    cdef readonly object inputs, upstream
    cdef object outputs
    cdef const int[::1] places
    cdef double[:, ::1] keys
    cdef void* buffers[2]
    cdef int kept

    def __init__(self, inputs, upstream, shape, dtype=np.float32):
        self.upstream = upstream
        self.inputs = sorted(set(inputs).union(*[stage.inputs for stage in upstream]))
        self.places = np.array(self.inputs, np.intc)
        self.keys = np.full((2, len(self.inputs)), np.nan)
        self.outputs = [aligned(shape, dtype) for _ in range(2)]
        for slot in range(2):
            self.buffers[slot] = <void*><size_t>self.outputs[slot].ctypes.data

    cdef int compute(self, const double* values, void* out) except -1 nogil:
        with gil:
            raise NotImplementedError

    cdef inline bint holds(self, int slot, const double* values) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.places.shape[0]):
            if self.keys[slot, i] != values[self.places[i]]:
                return False
        return True

    cdef inline void* get(self, const double* values) except NULL nogil:
        cdef int spare = 1 - self.kept
        cdef Py_ssize_t i
        if self.holds(self.kept, values):
            return self.buffers[self.kept]
        if not self.holds(spare, values):
            self.keys[spare, 0] = INFINITY  # so that a failed compute leaves no false key
            self.compute(values, self.buffers[spare])
            for i in range(self.places.shape[0]):
                self.keys[spare, i] = values[self.places[i]]
        return self.buffers[spare]

    cdef inline void keep(self, const double* values) noexcept nogil:
        if self.holds(1 - self.kept, values):
            self.kept = 1 - self.kept

    def __call__(self, const double[::1] values):
        return self.outputs[self.get(&values[0]) == self.buffers[1]].copy()
