"""Many fits as one run: object lists, scans, status, SLURM."""
