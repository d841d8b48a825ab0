# A cloud at radius r has lag r (1 − a) and line-of-sight velocity v_c(r) s, and the distribution
# of (a, s) does not depend on r. Two exact symmetries spare three quarters of the points:
# (ψ, φ) → (−ψ, −φ) changes only the sign of b, and φ → φ + π takes a cloud below the mid-plane
# with (a, s) → (−a, −s). Sampling above the plane alone also removes the step that ξ makes
# there, which quasi-random points integrate badly.

cdef enum:
    A_BINS = 256  # tabulated values of the interpolating polynomials, per panel


cdef class Angles(Stage):
    """Histograms (populations, panels, speeds, LANES) of (a, s) above the mid-plane.

    `uniforms` has shape (3, points), for φ, ψ and the tilt. The range of a is cut into panels;
    in each, a point is shared between LANES Gauss-Legendre nodes by Lagrange interpolation.
    """

    cdef Dynamics dynamics
    cdef const float[:, ::1] points, basis
    cdef const double[::1] nodes
    cdef int theta_i, theta_o, gamma, n_points, n_panels, n_speeds, size

    def __init__(self, index, Dynamics dynamics, uniforms, int n_panels, int n_speeds):
        self.dynamics, self.n_panels, self.n_speeds = dynamics, n_panels, n_speeds
        self.theta_i, self.theta_o, self.gamma = index["theta_i"], index["theta_o"], index["gamma"]
        self.n_points = uniforms.shape[1]
        phi, psi = np.pi * (uniforms[0] + 0.5), np.pi * uniforms[1]
        self.points = singles(
            [np.cos(phi), np.sin(phi), np.cos(psi), np.sin(psi), np.log(uniforms[2])]
        )
        legendre = np.polynomial.legendre
        nodes = legendre.leggauss(LANES)[0]
        bins = (2 * np.arange(A_BINS) + 1.0) / A_BINS - 1
        self.basis = singles(
            legendre.legvander(bins, LANES - 1)
            @ np.linalg.inv(legendre.legvander(nodes, LANES - 1))
        )
        self.nodes = ((2 * np.arange(n_panels)[:, None] + 1 + nodes) / n_panels - 1).ravel()
        self.size = dynamics.n_populations * n_panels * n_speeds * LANES
        inputs = [self.theta_i, self.theta_o, self.gamma, *dynamics.inputs]
        Stage.__init__(self, inputs, [], self.size + 1)

    cdef double projection(self, const double* values) noexcept nogil:
        """The largest |a|: the sine of the steepest orbit's inclination."""
        return max(sin(min(values[self.theta_i] + values[self.theta_o], 90.0) * RADIANS), 1e-6)

    cdef double reach(self, const double* values) except? -1 nogil:
        """The largest |s|, which the output holds after the histograms."""
        return (<float*>self.get(values))[self.size]

    cdef void project(self, const double* values, int start, float* a, float* b) noexcept nogil:
        """a = n·e_r and b = n·e_φ for BLOCK points (Pancoast 2014, eq. 7)."""
        cdef float sin_i = sin(values[self.theta_i] * RADIANS)
        cdef float cos_i = cos(values[self.theta_i] * RADIANS)
        cdef float depth = 2 * sin(values[self.theta_o] * RADIANS / 2) ** 2
        cdef float gamma = values[self.gamma], versine, p, q
        cdef const float* cos_phi = &self.points[0, start]
        cdef const float* sin_phi = &self.points[1, start]
        cdef const float* cos_psi = &self.points[2, start]
        cdef const float* sin_psi = &self.points[3, start]
        cdef const float* log_u = &self.points[4, start]
        cdef float along[BLOCK]
        cdef int i
        for i in range(BLOCK):
            versine = depth * (<float>1 - exp_negative(gamma * log_u[i]))
            along[i] = (sin_i * (<float>1 - versine) * cos_psi[i]
                        - cos_i * sqrtf(versine * (<float>2 - versine)))
        for i in range(BLOCK):
            p, q = along[i], sin_i * sin_psi[i]
            a[i], b[i] = p * cos_phi[i] - q * sin_phi[i], -p * sin_phi[i] - q * cos_phi[i]

    cdef int compute(self, const double* values, void* out) except -1 nogil:
        cdef float a[BLOCK]
        cdef float b[BLOCK]
        cdef Velocities v
        cdef int a_bin[BLOCK]
        cdef int panel_start[BLOCK]
        cdef int forward[BLOCK]
        cdef int backward[BLOCK]
        cdef int n_speeds = self.n_speeds, size = self.n_panels * n_speeds
        cdef int last_speed = n_speeds - 1, last_bin = self.n_panels * A_BINS - 1
        cdef float a_middle = 0.5 * (last_bin + 1), a_scale = a_middle / self.projection(values)
        cdef float reach = self.dynamics.prepare(values, self.projection(values))
        cdef float s_middle = 0.5 * n_speeds, s_scale = s_middle / reach
        cdef float centre, offset
        cdef const lanes* basis = <const lanes*>&self.basis[0, 0]
        cdef lanes* histogram
        cdef lanes share
        cdef int block, population, i, k, j

        memset(out, 0, self.size * sizeof(float))
        (<float*>out)[self.size] = reach
        for i in range(BLOCK):
            v.radial[i], v.tangential[i], v.turbulent[i], v.weight[i] = 0, 1, 0, 1
        for block in range(self.n_points // BLOCK):
            self.project(values, block * BLOCK, a, b)
            for i in range(BLOCK):
                k = min(max(<int>(a_middle + a_scale * a[i]), 0), last_bin)
                a_bin[i], panel_start[i] = k % A_BINS, k // A_BINS * n_speeds
            for population in range(self.dynamics.n_populations):
                self.dynamics.fill(values, population, block * BLOCK, &v)
                for i in range(BLOCK):
                    centre = s_middle - s_scale * v.radial[i] * a[i]
                    offset = s_scale * (v.turbulent[i] - v.tangential[i] * b[i])
                    forward[i] = panel_start[i] + min(max(<int>(centre + offset), 0), last_speed)
                    backward[i] = panel_start[i] + min(max(<int>(centre - offset), 0), last_speed)
                histogram = <lanes*>out + population * size
                for i in range(BLOCK):
                    share, k, j = v.weight[i] * basis[a_bin[i]], forward[i], backward[i]
                    histogram[k] = histogram[k] + share
                    histogram[j] = histogram[j] + share
        return 0


cdef class Emission(Stage):
    """Emitted weight (panels, speeds + 2, LANES) at each node of a, cumulated along s.

    The populations are mixed, and weighted by ξ and by W = ½ + κa (Pancoast 2014, eq. 6).
    """

    cdef Angles angles
    cdef float[:, ::1] mixed
    cdef int kappa, xi

    def __init__(self, index, Angles angles):
        self.angles, self.kappa, self.xi = angles, index["kappa"], index["xi"]
        self.mixed = aligned((2, angles.n_panels * angles.n_speeds * LANES))
        Stage.__init__(
            self, [self.kappa, self.xi, *angles.dynamics.share_inputs], [angles],
            (angles.n_panels, angles.n_speeds + 2, LANES),
        )

    cdef int compute(self, const double* values, void* out) except -1 nogil:
        cdef const float* histograms = <float*>self.angles.get(values)
        cdef float* above = &self.mixed[0, 0]
        cdef float* both = &self.mixed[1, 0]
        cdef int size = self.mixed.shape[1], n_speeds = self.angles.n_speeds, population, panel, i
        cdef float share, xi = values[self.xi]
        cdef double tilt = values[self.kappa] * self.angles.projection(values)
        cdef float weight[LANES]
        cdef lanes* total
        cdef lanes running

        memset(above, 0, size * sizeof(float))
        for population in range(self.angles.dynamics.n_populations):
            share = self.angles.dynamics.share(values, population) / (2 * self.angles.n_points)
            for i in range(size):
                above[i] += share * histograms[i]
            histograms += size
        # Reversing the whole array changes the signs of both a and s.
        for i in range(size):
            both[i] = (<float>2 - xi) * above[i] + xi * above[size - 1 - i]
        for panel in range(self.angles.n_panels):
            for i in range(LANES):
                weight[i] = 0.5 + tilt * self.angles.nodes[panel * LANES + i]
            total = <lanes*>out + panel * (n_speeds + 2)
            running = total[0]
            for i in range(n_speeds):
                running = running + (<lanes*>weight)[0] * (<lanes*>both)[panel * n_speeds + i]
                total[i + 1] = running
            total[n_speeds + 1] = running
        return 0

    cdef double mean_delay(self, const double* values) except? -1 nogil:
        """The mean of 1 − a."""
        cdef const float* totals = <float*>self.get(values)
        cdef int rows = self.angles.n_speeds + 2, node
        cdef double total = 0, moment = 0, weight
        for node in range(self.angles.nodes.shape[0]):
            weight = totals[((node // LANES + 1) * rows - 1) * LANES + node % LANES]
            total += weight
            moment += weight * self.angles.nodes[node]
        return 1 - self.angles.projection(values) * moment / total

    cdef void directions(
        self, const double* values, double* weight, double* mean, int n
    ) noexcept nogil:
        """The emitted weight in n bins of a, summing to 1, and the mean of a in each."""
        cdef float a[BLOCK]
        cdef float b[BLOCK]
        cdef double scale = 0.5 * n / self.angles.projection(values), total = 0, side, w, x
        cdef int block, i, k, below
        memset(weight, 0, n * sizeof(double))
        memset(mean, 0, n * sizeof(double))
        for block in range(min(self.angles.n_points // BLOCK, 8)):
            self.angles.project(values, block * BLOCK, a, b)
            for below in range(2):
                side = values[self.xi] if below else 2 - values[self.xi]
                for i in range(BLOCK):
                    x = -a[i] if below else a[i]
                    w = side * (0.5 + values[self.kappa] * x)
                    k = min(max(<int>(0.5 * n + scale * x), 0), n - 1)
                    weight[k] += w
                    mean[k] += w * x
                    total += w
        for k in range(n):
            mean[k] /= max(weight[k], 1e-300)
            weight[k] /= max(total, 1e-300)
