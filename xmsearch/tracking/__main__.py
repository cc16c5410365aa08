"""The logging process. Its arguments are a study's folder and the seconds to wait before it starts.

Standard input says how the study ended, or closes when the driver disappears. What kept MLflow from catching up, if
anything, goes to standard output.
"""

import gc
import os
import signal
import sys
import threading
from pathlib import Path

from xmsearch.tracking.follower import STOP, Follower
from xmsearch.tracking.location import tracking_uri

if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # schedulers signal every process; the driver passes the word on
    gc.set_threshold(100_000)  # each collection would walk all that has been imported
    folder, delay = Path(sys.argv[1]), float(sys.argv[2])
    follower = Follower(folder, tracking_uri(folder.parent))
    threading.Thread(target=lambda: follower.tell(os.read(0, 16).decode() or STOP), daemon=True).start()
    follower.told.wait(delay)
    print(follower.follow(), end="", flush=True)
    os._exit(0)  # unloading MLflow takes longer than the last writes
