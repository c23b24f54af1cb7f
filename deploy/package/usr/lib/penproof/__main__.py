import os
import sys

from edge.commands import main

# A Python that a command starts, as `doctor` does, must find these libraries and no others first.
os.environ.update(PYTHONPATH=sys.path[0], PYTHONSAFEPATH="1")
sys.exit(main())
