"""Print each dependency pinned to the lowest release that pyproject.toml admits, as constraints for pip."""

import tomllib
from pathlib import Path

if __name__ == "__main__":
    for requirement in tomllib.loads(Path("pyproject.toml").read_text())["project"]["dependencies"]:
        print(requirement.replace(">=", "==") + ".*")
