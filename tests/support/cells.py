"""Reads the output of `tmux capture-pane -e` into styled cells."""

import re
from dataclasses import dataclass, replace
from typing import Iterator, Union

from wcwidth import wcwidth

# The terminal's default, an index into its 256 colours, or red, green and blue.
Colour = Union[None, int, tuple[int, ...]]

TOKEN = re.compile(r"\x1b\[([\d;:]*)m|(.)", re.DOTALL)
LINE_DRAWING = str.maketrans("`afgjklmnqtuvwx~0,+.-", "◆▒°±┘┐┌└┼─├┤┴┬│·█←→↓↑")
SHIFT_OUT, SHIFT_IN = "\x0e", "\x0f"
ATTRIBUTES = {1: "bold", 2: "dim", 3: "italic", 4: "underline", 7: "reverse", 9: "struck"}


@dataclass(frozen=True)
class Style:
    foreground: Colour = None
    background: Colour = None
    attributes: frozenset[str] = frozenset()


@dataclass
class Cell:
    text: str
    column: int
    width: int
    style: Style


def _extended_colour(codes: Iterator[int]) -> Colour:
    return next(codes) if next(codes) == 5 else (next(codes), next(codes), next(codes))


def _restyle(style: Style, parameters: str) -> Style:
    # tmux resets and starts over to turn an attribute off.
    codes = (int(code.split(":")[0] or 0) for code in parameters.split(";"))
    for code in codes:
        group, digit = divmod(code, 10)
        if code == 0:
            style = Style()
        elif code in ATTRIBUTES:
            style = replace(style, attributes=style.attributes | {ATTRIBUTES[code]})
        elif group in (3, 4, 9, 10):
            colour: Colour = digit + 8 * (group > 4)
            if digit >= 8:
                colour = _extended_colour(codes) if digit == 8 else None
            style = replace(style, **{"foreground" if group in (3, 9) else "background": colour})
    return style


def parse_screen(capture: str) -> list[list[Cell]]:
    lines: list[list[Cell]] = [[]]
    style, shifted = Style(), False
    for parameters, character in TOKEN.findall(capture.removesuffix("\n")):
        line = lines[-1]
        if not character:
            style = _restyle(style, parameters)
        elif character in (SHIFT_OUT, SHIFT_IN):
            shifted = character == SHIFT_OUT
        elif character == "\n":
            lines.append([])
        elif wcwidth(character) > 0:
            column = line[-1].column + line[-1].width if line else 0
            text = character.translate(LINE_DRAWING) if shifted else character
            line.append(Cell(text, column, wcwidth(character), style))
        elif line:
            line[-1].text += character
    return lines
