"""Learning a database through its search box: a fair sample, its size, and terms' hit counts."""

from probes.sampling.sampler import probe, sample

__all__ = ["probe", "sample"]
