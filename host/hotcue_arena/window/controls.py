"""Turns the keyboard and the mouse into one `Input` a frame."""

from __future__ import annotations

import pygame
from pygame import Vector2

from ..geometry import angle_of
from ..state import Input

BUTTONS = {
    pygame.K_SPACE: "dash",
    pygame.K_LSHIFT: "dash",
    pygame.K_RETURN: "confirm",
    pygame.K_KP_ENTER: "confirm",
    pygame.K_TAB: "skip",
    pygame.K_r: "restart",
    pygame.K_UP: "up",
    pygame.K_w: "up",
    pygame.K_DOWN: "down",
    pygame.K_s: "down",
}
MOVING = (pygame.K_a, pygame.K_d, pygame.K_w, pygame.K_s)
SHOOTING = (pygame.K_LEFT, pygame.K_RIGHT, pygame.K_UP, pygame.K_DOWN)


class Controls:
    def __init__(self) -> None:
        self.presses: list[str] = []
        self.in_use = False  # Until it is, the bot plays.
        self.mouse_aims = False

    def notice(self, event: pygame.Event) -> None:
        """Presses come from events, since polling misses one that is shorter than a frame."""
        if event.type == pygame.KEYDOWN and event.key in (*BUTTONS, *MOVING, *SHOOTING):
            # Alt+Tab is the way to the editor, and no skip.
            if not event.mod & (pygame.KMOD_ALT | pygame.KMOD_GUI):
                self.in_use = True
                self.presses += [BUTTONS[event.key]] if event.key in BUTTONS else []
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button in (
            pygame.BUTTON_LEFT,
            pygame.BUTTON_RIGHT,
        ):
            self.in_use = self.mouse_aims = True
            self.presses.append("confirm" if event.button == pygame.BUTTON_LEFT else "dash")
        elif event.type == pygame.MOUSEMOTION:
            self.mouse_aims = True
        elif event.type == pygame.WINDOWFOCUSLOST:
            self.in_use = False

    def read(self, player_on_screen: Vector2) -> Input:
        move, stick = _stick(*MOVING), _stick(*SHOOTING)
        self.mouse_aims = self.mouse_aims and not stick
        toward = pygame.mouse.get_pos() - player_on_screen if self.mouse_aims else stick or move
        presses, self.presses = tuple(self.presses), []
        fire = bool(stick) or pygame.mouse.get_pressed()[0]
        return Input(move.x, move.y, angle_of(*toward) if toward else None, fire, presses)


def _stick(left: int, right: int, up: int, down: int) -> Vector2:
    held = pygame.key.get_pressed()
    return Vector2(held[right] - held[left], held[down] - held[up])
