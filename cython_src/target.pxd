# What a model gives the sampler, inside a capsule named "hpcblr.target".
#
# Every coordinate of x is standard normal a priori. The sampler calls log_prior(x), then perhaps
# log_likelihood(x), then perhaps accept(), so each call may rely on the ones before it.

ctypedef struct Target:
    void* model
    # Any further factor of the prior, up to a constant. It is never tempered.
    double (*log_prior)(void* model, const double* x) except? -1 nogil
    double (*log_likelihood)(void* model, const double* x) except? -1 nogil
    # Says that the next proposals will start from the last x, so that its work is worth keeping.
    void (*accept)(void* model) noexcept nogil
