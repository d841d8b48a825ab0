# Each point enters as a site, exp(slope (f − centre) − precision (f − centre)² / 2), in the
# signal f. That covers a Gaussian measurement, an expansion of any other, and no data at all.

ctypedef struct Sites:
    Py_ssize_t n
    const double* time
    const double* centre
    const double* slope  # NULL for zeros
    const double* precision

ctypedef struct Step:
    double mean  # of f, given the points up to this one
    double variance
    double shrink  # that variance over the one before this point
    double pull  # the innovation over its variance


cdef double forward(
    const Process* process, double level, const Sites* sites, Vector* gains, Step* steps
) noexcept nogil:
    """The Kalman filter. Returns ln of the mean, over the process, of the product of the sites.

    Unless they are NULL, `steps` and `gains` (the covariance of the components with f, before
    each point) are filled for the smoother.
    """
    cdef Py_ssize_t t, i, j, m = sizeof(Vector) // 8
    cdef Vector covariance[WIDE]
    cdef Vector state, gain, decay, lost, fresh
    cdef double spread, predicted, offset, slope, precision, shrink, pull, root, a, b
    cdef double exponent = 0, product = 1, log_determinant = 0
    for i in range(m):
        memset(&covariance[i], 0, sizeof(Vector))
        covariance[i].at[i] = gain.at[i] = process.variances[i]
        state.at[i] = 0
    for t in range(sites.n):
        spread, predicted = max(total(&gain), 0.0), level + total(&state)
        offset, precision = predicted - sites.centre[t], sites.precision[t]
        slope = sites.slope[t] if sites.slope != NULL else 0.0
        shrink = 1 / (1 + precision * spread)
        pull = (slope - precision * offset) * shrink
        exponent += 0.5 * (offset * pull + slope * (offset + spread * slope) * shrink)
        accumulate(1 + precision * spread, &product, &log_determinant)
        if steps != NULL:
            gains[t] = gain
            steps[t] = Step(predicted + spread * pull, spread * shrink, shrink, pull)
        if t + 1 == sites.n:
            break
        decays(process, sites.time[t + 1] - sites.time[t], &decay)
        root = sqrt(precision * shrink)
        for j in range(m):
            fresh.at[j] = -process.variances[j] * doubled(decay.at[j])
            decay.at[j] += 1.0
            state.at[j] = decay.at[j] * (state.at[j] + gain.at[j] * pull)
            lost.at[j] = root * gain.at[j] * decay.at[j]
            gain.at[j] = fresh.at[j]
        for i in range(min(process.size, m)):
            a, b = decay.at[i], lost.at[i]
            for j in range(m):
                covariance[i].at[j] = covariance[i].at[j] * (a * decay.at[j]) - b * lost.at[j]
                gain.at[j] += covariance[i].at[j]
            covariance[i].at[i] += fresh.at[i]
    return exponent - 0.5 * (log_determinant + log(product))
