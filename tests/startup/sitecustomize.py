"""Run by each process of the tests. Looking for garbage is a third of the time of a short one."""

import atexit
import gc

gc.set_threshold(100_000, 50, 100)
atexit.register(gc.freeze)
