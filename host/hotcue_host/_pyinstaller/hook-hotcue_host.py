"""Put Hotcue in a frozen game, with its stock and installed mods as source, since that is what it loads."""

from PyInstaller.utils.hooks import collect_data_files  # type: ignore[import-untyped]

from hotcue_host._pyinstaller.bundle import Bundle

bundle = Bundle()
datas, hiddenimports = bundle.files, sorted(bundle.imports | bundle.extensions)
for package in {"hotcue_host", *(module.partition(".")[0] for module in bundle.extensions)}:
    datas += collect_data_files(package, excludes=["_stock"])
excludedimports = ["pytest"]
