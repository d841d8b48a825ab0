# Single-precision helpers that vectorise. Literals are cast, or C would compute in double.

cdef extern from *:
    """
    typedef float hpcblr_lanes __attribute__((vector_size(32), aligned(4), may_alias));
    #if defined(__AVX512F__)
    #define HPCBLR_WIDTH 16
    #elif defined(__AVX__)
    #define HPCBLR_WIDTH 8
    #else
    #define HPCBLR_WIDTH 4
    #endif
    typedef float hpcblr_wide __attribute__((vector_size(4 * HPCBLR_WIDTH), aligned(4), may_alias));
    """
    # Eight floats that add and multiply as one number.
    ctypedef float lanes "hpcblr_lanes"
    # As many as one register holds.
    ctypedef float wide "hpcblr_wide"
    enum: WIDTH "HPCBLR_WIDTH"

cdef enum:
    LANES = 8
    BLOCK = 256  # points computed at a time, before they are scattered
    SMALL_PRODUCT = 2_000_000  # multiplications, below which BLAS spends its time on packing

cdef double RADIANS = M_PI / 180
cdef double LIGHT_SPEED = 299792.458  # km/s


cdef inline float clamp(float x, float top) noexcept nogil:
    """To between 0 and `top`. NaN becomes 0, so the result is always safe as an index."""
    x = x if x > <float>0 else <float>0
    return x if x < top else top


cdef inline float exp_negative(float y) noexcept nogil:
    """exp(y) for y <= 0, to 1e-5: a Taylor series at y/32, squared five times."""
    cdef float t = max(y, <float>-16) * <float>(1.0 / 32)
    cdef float e = <float>(1.0 / 24) + t * <float>(1.0 / 120)
    e = <float>1 + t * (<float>1 + t * (<float>0.5 + t * (<float>(1.0 / 6) + t * e)))
    e *= e
    e *= e
    e *= e
    e *= e
    return e * e


cdef inline float log_fraction(float x) noexcept nogil:
    """ln x for 1e-7 < x <= 1, to 1e-4 of itself: the series for artanh, at the 16th root."""
    cdef float root = sqrtf(sqrtf(sqrtf(sqrtf(x))))
    cdef float z = (root - <float>1) / (root + <float>1), u = z * z
    return z * (<float>32 + u * (<float>(32.0 / 3) + u * (<float>6.4 + u * <float>5.3)))


cdef inline void sin_cos(float angle, float* sine, float* cosine) noexcept nogil:
    """For |angle| up to 10: Taylor series at angle/8, doubled three times."""
    cdef float t = angle * <float>0.125, u = t * t
    cdef float s = t + t * u * (<float>(-1.0 / 6) + u * (<float>(1.0 / 120) - u * <float>1.95e-4))
    cdef float c = <float>1 + u * (<float>-0.5 + u * (<float>(1.0 / 24) - u * <float>1.35e-3))
    s, c = (s + s) * c, c * c - s * s
    s, c = (s + s) * c, c * c - s * s
    sine[0], cosine[0] = (s + s) * c, c * c - s * s


cdef void multiply(
    const float* left, const float* right, float* out, int rows, int inner, int columns
) noexcept nogil:
    """out[rows, columns] = left[rows, inner] @ right[inner, columns], all row-major."""
    cdef float one = 1, zero = 0
    if columns < WIDTH or <long long>rows * inner * columns > SMALL_PRODUCT:
        sgemm("N", "N", &columns, &rows, &inner, &one, <float*>right, &columns, <float*>left,
              &inner, &zero, out, &columns)
        return
    # Tiles of 4 rows by 3 registers. At the edges they overlap, and compute some entries twice.
    cdef wide tile[4][3]
    cdef Py_ssize_t row[4]
    cdef Py_ssize_t column[3]
    cdef Py_ssize_t down, across, i, j, k
    for across in range((columns - 1) // (3 * WIDTH) + 1):
        for j in range(3):
            column[j] = min((3 * across + j) * WIDTH, columns - WIDTH)
        for down in range((rows + 3) // 4):
            for i in range(4):
                row[i] = min(4 * down + i, rows - 1)
                for j in range(3):
                    tile[i][j] = left[row[i] * inner] * (<const wide*>(right + column[j]))[0]
            for k in range(1, inner):
                for i in range(4):
                    for j in range(3):
                        tile[i][j] = tile[i][j] + (
                            left[row[i] * inner + k]
                            * (<const wide*>(right + k * columns + column[j]))[0]
                        )
            for i in range(4):
                for j in range(3):
                    (<wide*>(out + row[i] * columns + column[j]))[0] = tile[i][j]


cdef inline float lane_sum(const lanes* vector) noexcept nogil:
    cdef const float* t = <const float*>vector
    return ((t[0] + t[4]) + (t[2] + t[6])) + ((t[1] + t[5]) + (t[3] + t[7]))


cdef inline float dot(const float* left, const float* right, int n) noexcept nogil:
    """n is a positive multiple of LANES."""
    cdef const lanes* a = <const lanes*>left
    cdef const lanes* b = <const lanes*>right
    cdef int last = n // LANES - 1, i
    cdef lanes even = a[last] * b[last], odd = <float>(last % 2) * a[0] * b[0]
    a, b = a + last % 2, b + last % 2
    for i in range(last // 2):
        even, odd = even + a[2 * i] * b[2 * i], odd + a[2 * i + 1] * b[2 * i + 1]
    even = even + odd
    return lane_sum(&even)


cdef object aligned(shape, dtype=np.float32):
    """Zeros that start on a cache line."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start:start + size].view(dtype).reshape(shape)


cdef object singles(array):
    out = aligned(np.shape(array))
    out[...] = array
    return out


cdef inline void riffle(const float* square, float* out) noexcept nogil:
    """Interleave the two halves. Compilers vectorise this, and three of them transpose."""
    cdef int i
    for i in range(LANES * LANES // 2):
        out[2 * i], out[2 * i + 1] = square[i], square[LANES * LANES // 2 + i]


cdef inline void transpose(const float* square, float* out, int stride) noexcept nogil:
    """Write a LANES × LANES square, transposed, into rows that are `stride` apart."""
    cdef float turned[LANES * LANES]
    cdef float halfway[LANES * LANES]
    cdef int lane
    riffle(square, turned)
    riffle(turned, halfway)
    riffle(halfway, turned)
    for lane in range(LANES):
        (<lanes*>(out + lane * stride))[0] = (<lanes*>turned)[lane]
