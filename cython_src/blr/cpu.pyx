"""Which builds of the kernel this processor can run."""

cdef extern from *:
    """
    #if defined(__x86_64__)
    #define HPCBLR_HAS(feature) (__builtin_cpu_supports(feature) != 0)
    #else
    #define HPCBLR_HAS(feature) 0
    #endif
    #define HPCBLR_AVX2 (HPCBLR_HAS("avx2") && HPCBLR_HAS("fma"))
    #define HPCBLR_AVX512 (HPCBLR_HAS("avx512f") && HPCBLR_HAS("avx512vl") \\
                           && HPCBLR_HAS("avx512dq") && HPCBLR_HAS("avx512bw"))
    """
    bint HPCBLR_AVX2, HPCBLR_AVX512


def builds():
    """The fastest comes last."""
    usable = {"baseline": True, "avx2": HPCBLR_AVX2, "avx512": HPCBLR_AVX512}
    return [build for build in usable if usable[build]]
