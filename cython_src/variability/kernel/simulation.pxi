def simulate(const double[::1] time, const double[::1] rates, const double[::1] variances, rng):
    """A draw of the stationary process about zero (K13 eqs. 2 and 10). Times are in order."""
    cdef Process process = padded(rates, variances, 0)
    cdef bitgen_t* bits = bits_of(rng)
    cdef double[::1] curve = np.zeros(time.shape[0])
    cdef Py_ssize_t t, j
    cdef double state, less_one
    for j in range(process.size - 1):
        state = 0
        for t in range(time.shape[0]):
            less_one = decay_less_one(rates[j] * (time[t] - time[t - 1])) if t else -1.0
            state *= 1 + less_one
            state += sqrt(-variances[j] * doubled(less_one)) * random_standard_normal(bits)
            curve[t] += state
    return np.asarray(curve)
