"""Health, score, banners and dialogue."""

from __future__ import annotations

from pygame import Rect

from ..game import Arena
from ..state import Speech
from .canvas import ACCENT, BAD, DIM, GOLD, GOOD, INK, NIGHT, SIZE, Canvas

WIDTH, HEIGHT = SIZE
CENTRE, LEFT, RIGHT = WIDTH // 2, 36, WIDTH - 36
TYPING_SPEED = 70  # Letters a second.


def draw_hud(canvas: Canvas, arena: Arena) -> None:
    state = arena.round
    canvas.surface.fill(NIGHT, (0, 0, WIDTH, 58))
    canvas.surface.fill(NIGHT, (0, HEIGHT - 42, WIDTH, 42))
    if state.director is None:
        _draw_status(canvas, arena)
    else:
        canvas.text("H O T C U E   A R E N A", 30, DIM, center=(CENTRE, 30))
        canvas.text("Enter: next    Tab: skip", 20, DIM, midright=(RIGHT, 30))
    if (rewind := arena.host.rewind) and rewind.looping:
        canvas.bar(Rect(0, 56, WIDTH, 4), rewind.progress, GOLD)
        canvas.text("LOOPING    L takes over", 22, GOLD, topright=(RIGHT - 20, 84))
    if state.speech:
        _draw_speech(canvas, state.speech)
    elif state.died_at is not None:
        draw_banner(canvas, "GAME OVER", f"{state.score:,} points.  Enter plays again.", BAD)
    elif state.wave and arena.time - state.wave_began < 1.6 and state.director is None:
        canvas.text(f"WAVE {state.wave}", 76, center=(CENTRE, 190))


def draw_banner(canvas: Canvas, title: str, note: str, color: str) -> None:
    canvas.panel(Rect(0, 0, 520, 140).move_to(center=(CENTRE, 300)), color)
    canvas.text(title, 72, color, center=(CENTRE, 282))
    canvas.text(note, 26, center=(CENTRE, 334))


def _draw_status(canvas: Canvas, arena: Arena) -> None:
    state, player = arena.round, arena.round.player
    health = 1 - player.wounds / player.health
    canvas.bar(Rect(LEFT, 18, 220, 14), health, GOOD if health > 0.3 else BAD)
    canvas.bar(Rect(LEFT, 37, 220, 5), (arena.time - player.dashed_at) / player.dash_rest, ACCENT)
    for index, boost in enumerate(state.boosts.values()):
        bar = Rect(LEFT + 236 + 62 * index, 37, 54, 5)
        canvas.text(boost.label, 20, boost.color, bottomleft=(bar.left, 33))
        canvas.bar(bar, (boost.ends - arena.time) / max(boost.ends - boost.began, 0.1), boost.color)
    canvas.text(f"WAVE {max(state.wave, 1)}", 30, center=(CENTRE, 24))
    canvas.text(state.difficulty, 18, DIM, center=(CENTRE, 43))
    score = canvas.text(f"{state.score:,}", 40, topright=(RIGHT, 10))
    canvas.text(f"best {max(state.best, state.score):,}", 18, DIM, topright=(RIGHT, 38))
    if arena.combat.multiplier() > 1:
        canvas.text(f"x{arena.combat.multiplier()}", 32, GOLD, midright=(score.left - 14, score.centery))
    for index, boss in enumerate(actor for actor in arena.actors() if actor.boss):
        bar = Rect(CENTRE - 250, HEIGHT - 84 - 20 * index, 500, 10)
        canvas.bar(bar, 1 - boss.wounds / boss.health, boss.color)
        canvas.text(boss.label.upper(), 22, boss.color, midright=(bar.left - 12, bar.centery + 1))


def _draw_speech(canvas: Canvas, speech: Speech) -> None:
    lines = canvas.measure(speech.text, 30, wrap=780).height
    box = Rect(0, 0, 840, 72 + lines + 32 * len(speech.options)).move_to(midbottom=(CENTRE, HEIGHT - 66))
    canvas.panel(box, speech.color)
    canvas.text(speech.speaker.upper(), 22, speech.color, topleft=(box.x + 28, box.y + 18))
    typed = speech.text[: int(speech.age * TYPING_SPEED)]
    canvas.text(typed, 30, wrap=780, topleft=(box.x + 28, box.y + 46))
    for index, option in enumerate(speech.options):
        row, picked = box.y + 72 + lines + 32 * index, index == speech.selected
        if picked:
            canvas.shape(((1, 0), (-1, 0.9), (-1, -0.9)), speech.color, (box.x + 42, row - 1), 7)
        canvas.text(option, 28, INK if picked else DIM, midleft=(box.x + 62, row))
