"""From samples to statements: modes, the verdict and summaries."""
