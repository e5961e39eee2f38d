import sys

from gradwalk.cli import main

sys.exit(main())
