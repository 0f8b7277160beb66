"""The `seqwise` command: the only code that prints or exits."""

import time

STARTED = time.monotonic()  # `--minutes` counts from here.
