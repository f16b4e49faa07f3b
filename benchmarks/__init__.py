"""Each fast path against its plain twin, timed in one run. `make bench` runs them all."""
