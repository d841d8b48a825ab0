"""The broad line region: the kernel, its priors, and plain clouds that check it."""
