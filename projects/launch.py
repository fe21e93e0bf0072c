"""Lets `mlflow run` start an example from its own folder, with evaltrack not installed."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
    from evaltrack._cli.launcher import main

    main()
