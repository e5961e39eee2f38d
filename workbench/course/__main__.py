"""Where a lesson's child process starts. Code in `__main__` counts as the user's, so there is little here."""

import sys

from gradwalk.course.child import main

main(*sys.argv[1:])
