"""An embedded Ray's workers import this as they start, while the driver is still connecting."""

import gc

gc.disable()  # imports make many objects and no garbage
try:
    import xmsearch.execution.worker  # noqa: F401
finally:
    gc.freeze()
    gc.enable()
