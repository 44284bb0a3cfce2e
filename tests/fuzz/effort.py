"""By default a quick, seeded run. FUZZ_EFFORT=50 makes it 50 times as long, on fresh input."""

import os

from hypothesis import HealthCheck, settings

EFFORT = int(os.environ.get("FUZZ_EFFORT", 1))


def fuzzed(examples):
    return settings(
        max_examples=examples * EFFORT,
        derandomize=EFFORT == 1,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
