"""Notice saved files, and hand them over once they are whole.

Snapshots are the truth, and notifications only say where to look. So whatever notifications miss (a
folder that is missing or was made again, a link, a system without them) is covered by looking anyway.
"""

from __future__ import annotations

import atexit
import os
import threading
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from time import monotonic, perf_counter, thread_time

from . import settling
from .files import Stamp, stamp
from .snapshot import Snapshot

STEP_MS = 4
HEARTBEAT = 0.02
POLL = 0.1
LONGEST_WAIT = 0.005
FLOOD = 200
REST = 10
"""How many times as long as a fruitless look took to wait before the next."""
PATIENCE = 5.0
"""Seconds after which a file that is still being written stops holding up the others."""


@dataclass
class _Change:
    before: Stamp | None
    first: float
    last: float


class Watcher:
    """Call `take` whenever `ready` is true. All methods are for one thread, the game's."""

    def __init__(self) -> None:
        self.ready = False
        self._snapshots: dict[Path, Snapshot] = {}
        self._pending: dict[str, _Change] = {}
        self._hints: dict[str, float] = {}
        self._rest_until = 0.0
        self._lock = threading.Lock()
        self._stop = threading.Event()
        self._thread: threading.Thread | None = None

    def watch(self, folders: Iterable[str | os.PathLike[str]]) -> None:
        """Watch just these: folders, files, or `folder/*.ending`. None of them has to exist."""
        roots = {Path(folder).absolute() for folder in folders}
        if roots != self._snapshots.keys():
            self._snapshots = {root: self._snapshots.get(root) or Snapshot(root) for root in roots}
        if self._thread is None and roots:
            self._stop.clear()
            self._thread = threading.Thread(target=self._run, name="hotcue-watcher", daemon=True)
            self._thread.start()
            atexit.register(self.close)  # A daemon left inside watchfiles can crash the exit.

    def take(self, keep: bool = False) -> set[Path]:
        """The files that changed. Empty while any looks unfinished: `ready` then comes on again.

        With `keep`, they are looked at anew and given again by the next call.
        """
        if not self._lock.acquire(timeout=LONGEST_WAIT):  # A poll of many files is under way.
            return set()
        try:
            self.ready, started = False, thread_time()
            batch = [] if self._is_flooded() else self._settled()
            self.ready = keep and bool(batch)
            for path in () if keep else batch:
                del self._pending[path]
            self._rest_until = 0.0 if batch else perf_counter() + min(1.0, REST * (thread_time() - started))
        finally:
            self._lock.release()
        return set(map(Path, batch))

    def close(self) -> None:
        if self._thread is not None:
            self._stop.set()
            self._thread.join()
            self._thread = None
            atexit.unregister(self.close)
        self._snapshots, self._pending, self._hints, self.ready = {}, {}, {}, False

    def _is_flooded(self) -> bool:
        """Looking at thousands of files costs the game frames, so it is done once, when all have come."""
        if len(self._hints) + len(self._pending) < FLOOD:
            return False
        times = [*self._hints.values(), *(change.last for change in self._pending.values())]
        is_arriving = monotonic() - max(times) < settling.INSTALLED and monotonic() - min(times) < PATIENCE
        return is_arriving or bool(settling.busy_folders(map(str, self._snapshots)))

    def _catch_up(self) -> None:
        hints, self._hints = self._hints, {}
        is_flood = len(hints) >= FLOOD
        for snapshot in self._snapshots.values():
            for path in () if is_flood else filter(snapshot.holds, hints):
                self._note(snapshot, path, hints[path])
        if not is_flood and len(self._pending) == 1 and self._pending.keys() <= hints.keys():
            return  # An ordinary save.
        # More may have changed than has been heard of, and half a checkout must not be handed over.
        when = max(hints.values()) if is_flood else monotonic()
        for snapshot in self._snapshots.values():
            if is_flood or any(map(snapshot.holds, self._pending)):
                self._note(snapshot, snapshot.root, when)

    def _settled(self) -> list[str]:
        self._catch_up()
        now, batch = monotonic(), []
        stamps = {path: stamp(path) for path in self._pending}
        for path in [
            path for path, change in self._pending.items() if not change.before and not stamps[path]
        ]:
            del self._pending[path]  # An editor's scratch file came and went.
        least = settling.SEVERAL_FILES if len(self._pending) > 1 else 0.0
        for path, change in self._pending.items():
            if now - change.last >= max(least, settling.quiet_needed(path, change.before, stamps[path])):
                batch.append(path)
            elif now - change.first < PATIENCE:
                return []
        busy = settling.busy_folders(batch)
        return [path for path in batch if not path.startswith(busy)]

    def _note(self, snapshot: Snapshot, under: str, when: float) -> None:
        for path, before in snapshot.update(under).items():
            self._pending.setdefault(path, _Change(before, when, when)).last = when

    def _run(self) -> None:
        while not self._stop.is_set():
            folders = self._folders()
            if folders and not _must_poll():
                # A folder vanished, or the system has no more watches to give: poll, then try again.
                with suppress(OSError, RuntimeError):
                    self._listen(folders)
                    continue
            started = thread_time()
            self._poll(listening=())
            self._stop.wait(max(POLL, REST * (thread_time() - started)))

    def _folders(self) -> dict[str, int]:
        """The roots that can send notifications, each with its inode."""
        roots = (snapshot.root for snapshot in self._snapshots.values() if not snapshot.ending)
        # macOS reports real paths, so a root that is reached through a link is polled.
        real = (root for root in roots if Path(root).is_dir() and os.path.realpath(root) == root)
        return {root: found[1] for root in real if (found := stamp(root))}

    def _listen(self, folders: dict[str, int]) -> None:
        """Follow notifications, until the folders to listen to are different ones."""
        from watchfiles import watch

        notifications = watch(
            *folders,
            watch_filter=None,
            debounce=50,
            step=STEP_MS,
            stop_event=self._stop,
            rust_timeout=int(HEARTBEAT * 1000),
            yield_on_timeout=True,
            force_polling=False,
            ignore_permission_denied=True,
        )
        polled, snapshots = None, self._snapshots
        with closing(notifications):
            for changes in notifications:
                # Each system call here would cost a wait for the GIL, so `take` does the looking.
                paths = [path for _, path in changes if any(s.holds(path) for s in snapshots.values())]
                with self._lock:
                    self._hints.update(dict.fromkeys(paths, monotonic()))
                    self._announce()
                if polled is None or perf_counter() - polled > POLL * (10 if paths else 1):
                    # The first look covers the time before notifications began.
                    self._poll(listening=folders if polled else ())
                    polled = perf_counter()
                    if snapshots is not self._snapshots or folders != self._folders():
                        return
                if not folders.keys().isdisjoint(paths):
                    return  # A root that is deleted and made again can get the same inode.

    def _poll(self, listening: Iterable[str]) -> None:
        for snapshot in self._snapshots.values():
            with self._lock:
                for under in list(snapshot.links) if snapshot.root in listening else [snapshot.root]:
                    self._note(snapshot, under, monotonic())
        with self._lock:
            self._announce()

    def _announce(self) -> None:
        self.ready = bool(self._hints or self._pending) and perf_counter() >= self._rest_until


def _must_poll() -> bool:
    """As watchfiles decides it. Its own polling misses a second save within one second."""
    if setting := os.environ.get("WATCHFILES_FORCE_POLLING"):
        return setting.lower() not in ("false", "disable", "disabled")
    return hasattr(os, "uname") and "microsoft-standard" in os.uname().release.lower()
