"""Recording, replay and rewind. All three rest on one tape of the game's calls; see docs/replay.md."""

from .player import Outcome, replay
from .recorder import Recorder
from .rewind import Rewind
from .tape import Tape

__all__ = ["Outcome", "Recorder", "Rewind", "Tape", "replay"]
