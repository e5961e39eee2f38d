"""Without a GPU, the cuda backend runs in Numba's simulator. That must be settled before Numba is imported."""

import os
import shutil

if not shutil.which("nvidia-smi"):
    os.environ.setdefault("NUMBA_ENABLE_CUDASIM", "1")
