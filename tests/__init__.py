import os
import sys
from importlib import import_module

# Many images forbid it, and then each worker and child compiles every library anew, for seconds.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

import_module("tests.support.shortcuts")
