import sys

from benchmarks.plans.command import main

sys.exit(main())
