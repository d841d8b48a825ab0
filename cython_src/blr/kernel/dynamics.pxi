cdef class Dynamics:
    """Velocities in units of the circular speed, for populations of clouds. None depends on r."""

    cdef readonly object inputs, share_inputs
    cdef readonly int n_populations

    cdef double share(self, const double* values, int population) except? -1 nogil:
        return 1

    cdef double reach(self, const double* values, double projection) except? -1 nogil:
        """The largest line-of-sight speed, if no orbit shows over `projection` of its own."""
        return projection

    cdef int velocities(
        self, const double* values, int population, int start,
        float* radial, float* tangential, float* turbulent,
    ) except -1 nogil:
        """Fill BLOCK velocities for the points from `start` on."""
        with gil:
            raise NotImplementedError


cdef class EllipseDynamics(Dynamics):
    """Near-circular and flowing orbits on the ellipse v_r² / 2 + v_φ² = v_c² (Pancoast 2014, A.2).

    `normals` has shape (3, points), and scatters Θ, ρ and the turbulence.
    """

    cdef const float[:, ::1] normals
    cdef int f_ellip, f_flow, theta_e, sigma_turb
    cdef int sigma_rho[2]
    cdef int sigma_theta[2]

    def __init__(self, index, normals):
        self.normals = singles(normals)
        self.n_populations = 2
        self.f_ellip, self.f_flow = index["f_ellip"], index["f_flow"]
        self.theta_e, self.sigma_turb = index["theta_e"], index["sigma_turb"]
        self.sigma_rho = [index["sigma_rho_circ"], index["sigma_rho_rad"]]
        self.sigma_theta = [index["sigma_theta_circ"], index["sigma_theta_rad"]]
        self.share_inputs = [self.f_ellip]
        self.inputs = [self.f_flow, self.theta_e, self.sigma_turb]
        self.inputs += list(self.sigma_rho) + list(self.sigma_theta)

    cdef double share(self, const double* values, int population) except? -1 nogil:
        return 1 - values[self.f_ellip] if population else values[self.f_ellip]

    cdef double reach(self, const double* values, double projection) except? -1 nogil:
        cdef double scatter = max(values[self.sigma_rho[0]], values[self.sigma_rho[1]])
        return M_SQRT2 * projection * (1 + 3 * scatter) + 3.5 * values[self.sigma_turb]

    cdef int velocities(
        self, const double* values, int population, int start,
        float* radial, float* tangential, float* turbulent,
    ) except -1 nogil:
        cdef double centre = M_PI / 2
        if population:
            centre = values[self.theta_e] * RADIANS
        # Inflow is the mirror image of outflow, Θ → π − Θ.
        cdef float escape = -M_SQRT2 if population and values[self.f_flow] < 0.5 else M_SQRT2
        cdef float middle = centre, sigma_theta = values[self.sigma_theta[population]]
        cdef float sigma_rho = values[self.sigma_rho[population]]
        cdef float sigma_turb = values[self.sigma_turb], rho, sine = 0, cosine = 0
        cdef const float* along = &self.normals[0, start]
        cdef const float* across = &self.normals[1, start]
        cdef const float* random = &self.normals[2, start]
        cdef int i
        for i in range(BLOCK):
            sin_cos(middle + sigma_theta * along[i], &sine, &cosine)
            rho = <float>1 + sigma_rho * across[i]
            radial[i] = escape * rho * cosine
            tangential[i] = rho * sine
        for i in range(BLOCK):
            turbulent[i] = sigma_turb * random[i]
        return 0
