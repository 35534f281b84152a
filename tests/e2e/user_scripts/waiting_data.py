"""A data set that lets a test interrupt the training at a known point."""

import os
import signal


class WaitingData:
    """In the first attempt, it waits for a signal at the start of the third epoch."""

    def __init__(self, rows):
        self.rows = rows
        self.reads = 0

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, index):
        if self.reads == 2 * len(self) and os.environ["SWEEPQ_ATTEMPT"] == "1":
            print("\nThe data is late")
            signal.pause()
        self.reads += 1
        return self.rows[index]
