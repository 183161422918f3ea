"""Put Hotcue in a frozen game, with its stock and installed mods as source, since that is what it loads."""

from hotcue_host._pyinstaller.bundle import Bundle

bundle = Bundle()
datas, hiddenimports = bundle.files, sorted(bundle.imports)
excludedimports = ["pytest"]
