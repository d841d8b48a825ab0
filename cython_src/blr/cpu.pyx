"""Which vector instructions this processor has."""

cdef extern from *:
    """
    #if defined(__x86_64__)
    #define HPCBLR_AVX2 (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    #else
    #define HPCBLR_AVX2 0
    #endif
    """
    bint HPCBLR_AVX2


def has_avx2():
    return HPCBLR_AVX2
