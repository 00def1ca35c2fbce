import os
import sys

# Many images forbid it, and then each worker and child compiles every library anew, for seconds.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
