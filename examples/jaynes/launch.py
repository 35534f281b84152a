"""A jaynes script with one import changed: `python launch.py [local|box|cluster]`."""

import sys

from fit import fit

from sweepq.compat import jaynes  # Was: import jaynes

jaynes.config(sys.argv[1] if len(sys.argv) > 1 else "local", steps=100)
for lr in (0.001, 0.1):
    jaynes.run(fit, lr)
jaynes.listen()
