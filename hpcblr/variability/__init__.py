"""OU and sup-OU processes, photon counts and mass relations (Kelly et al. 2013, "K13")."""
