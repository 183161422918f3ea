"""Tells PyInstaller where Hotcue's hook is, through the entry point group `pyinstaller40`."""

from pathlib import Path


def hook_dirs() -> list[str]:
    return [str(Path(__file__).parent)]
