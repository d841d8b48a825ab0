# Backward passes over what `forward` kept. What later points say of the components is carried as
# a score r and its information N (de Jong & Shephard 1995).

cdef double DETERMINED = 1e-6
"""A signal whose variance has shrunk by this much, as at a repeated time, needs no noise."""


cdef void smooth_means(
    const Process* process, const Sites* sites, const Vector* gains, const Step* steps, double* out
) noexcept nogil:
    cdef Py_ssize_t t, j
    cdef Vector score, decay
    cdef double reach, push
    memset(&score, 0, sizeof(score))
    for t in range(sites.n - 1, -1, -1):
        reach = steps[t].shrink * dot(&gains[t], &score)
        out[t] = steps[t].mean + reach
        push = steps[t].pull - sites.precision[t] * reach
        decays(process, sites.time[t] - sites.time[max(t - 1, 0)], &decay)
        for j in range(<Py_ssize_t>(sizeof(Vector) // 8)):
            score.at[j] = (1 + decay.at[j]) * (score.at[j] + push)


cdef inline double inform(
    const Process* process,
    const Sites* sites,
    Py_ssize_t t,
    const Vector* gain,
    const Step* step,
    bint drawn,
    Vector* information,
    Vector* decay,
    Vector* kick,
) noexcept nogil:
    """Carries N back across point t, and returns the variance of its signal.

    If the signal is `drawn`, N is conditioned on it too, and `kick` is what a standard normal
    in that draw adds to the score. `decay` is over the step before the point.
    """
    cdef Py_ssize_t i, j, m = sizeof(Vector) // 8, size = min(process.size, m)
    cdef Vector q, side, d, u
    cdef double a, b, c, rho, variance, scale = 0, weight = sites.precision[t] * step.shrink
    memset(&q, 0, sizeof(q))
    for i in range(size):
        a = gain.at[i]
        for j in range(m):
            q.at[j] += a * information[i].at[j]
    rho = dot(gain, &q)
    variance = step.variance - step.shrink * step.shrink * rho
    if drawn and variance > DETERMINED * step.variance:
        scale = step.shrink / sqrt(variance)
    elif drawn:
        variance = 0
    decays(process, sites.time[t] - sites.time[max(t - 1, 0)], &d)
    for j in range(m):
        d.at[j] += 1.0
        u.at[j] = scale * (1 + weight * rho - q.at[j])
        side.at[j] = weight * (0.5 * (1 + weight * rho) - q.at[j])
    for i in range(size):
        a, b, c = d.at[i], side.at[i], u.at[i]
        for j in range(m):
            information[i].at[j] = (a * d.at[j]) * (
                information[i].at[j] + (b + side.at[j]) + c * u.at[j]
            )
    decay[0], kick[0] = d, u
    return variance


cdef void smooth_variances(
    const Process* process, const Sites* sites, const Vector* gains, const Step* steps, double* out
) noexcept nogil:
    cdef Vector information[WIDE]
    cdef Vector decay, kick
    cdef Py_ssize_t t
    memset(information, 0, sizeof(information))
    for t in range(sites.n - 1, -1, -1):
        out[t] = inform(process, sites, t, &gains[t], &steps[t], False, information, &decay, &kick)
