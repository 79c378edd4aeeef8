"""Draws a tmux pane as a PNG."""

import argparse
import functools
import subprocess
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image, ImageColor, ImageDraw, ImageFont

from support.cells import Cell, Colour, Style, parse_screen

RGB = tuple[int, ...]

FONTS = Path("/usr/share/fonts/truetype")
FALLBACK_FONTS = ["dejavu/DejaVuSans.ttf", "wqy/wqy-microhei.ttc"]
FONT_SIZE, CELL_WIDTH, CELL_HEIGHT, BASELINE, MARGIN = 25, 15, 32, 24, 24

# character: the left, top, right and bottom of what it fills, in eighths of the cell
BLOCKS = {
    **{character: (0, 7 - step, 8, 8) for step, character in enumerate("▁▂▃▄▅▆▇█")},
    **{character: (0, 0, step + 1, 8) for step, character in enumerate("▏▎▍▌▋▊▉")},
    **dict.fromkeys("░▒▓", (0, 0, 8, 8)),
    "▀": (0, 0, 8, 4), "▔": (0, 0, 8, 1), "▐": (4, 0, 8, 8), "▕": (7, 0, 8, 8),
}
SHADES = {"░": 0.25, "▒": 0.5, "▓": 0.75}
LINES = "─━│┃┌┏┐┓└┗┘┛├┣┤┫┬┳┴┻┼╋╭╮╯╰╴╵╶╷╸╹╺╻"


@dataclass(frozen=True)
class Theme:
    foreground: str
    background: str
    palette: str

    def rgb(self, colour: Colour, default: str) -> RGB:
        if isinstance(colour, tuple):
            return colour
        if colour is None or colour < 16:
            name = default if colour is None else self.palette.split()[colour]
            return tuple(ImageColor.getrgb(f"#{name}"))
        if colour >= 232:
            return (8 + 10 * (colour - 232),) * 3
        levels = ((colour - 16) // place % 6 for place in (36, 6, 1))
        return tuple(level and 55 + 40 * level for level in levels)

    def ink_and_paper(self, style: Style) -> tuple[RGB, RGB]:
        ink = self.rgb(style.foreground, self.foreground)
        paper = self.rgb(style.background, self.background)
        if "reverse" in style.attributes:
            ink, paper = paper, ink
        return _blend(ink, paper, 0.58) if "dim" in style.attributes else ink, paper


THEMES = {
    "dark": Theme("d4d9e1", "14171c", "22262e ee6d73 86cb7e e5c06f 63a9f0 c688e0 56c2cc c4c9d2 "
                                      "6b7380 ff8a8f a3e29b f5d78e 86c0ff dba6f2 7bdbe4 ffffff"),
    "light": Theme("23272e", "fcfcfa", "23272e c4303a 2a7d35 966a00 1d62c9 8f3fb5 0f7c8a d5d8dd "
                                       "757c88 de4a52 379945 b07f08 3a7de0 a759cc 1896a6 ffffff"),
}


def _blend(ink: RGB, paper: RGB, share: float) -> RGB:
    return tuple(round(a * share + b * (1 - share)) for a, b in zip(ink, paper))


@functools.cache
def _load_font(name: str) -> Any:
    return ImageFont.truetype(str(FONTS / name), FONT_SIZE)


@functools.cache
def _font_for(character: str, bold: bool) -> Any:
    names = [f"dejavu/DejaVuSansMono{'-Bold' if bold else ''}.ttf", *FALLBACK_FONTS]
    for font in map(_load_font, names):
        # A font draws whatever it lacks as it draws this noncharacter.
        if bytes(font.getmask(character)) != bytes(font.getmask("\uffff")):
            return font
    return _load_font(names[0])


def _draw_line(draw: Any, character: str, left: int, top: int, ink: RGB) -> None:
    words = set(unicodedata.name(character).split())
    half = 2 if "HEAVY" in words else 1
    x, y = left + CELL_WIDTH // 2, top + CELL_HEIGHT // 2
    x0, y0, x1, y1 = x - half, y - half, x + half - 1, y + half - 1
    draw.rectangle((left if words & {"LEFT", "HORIZONTAL"} else x0, y0,
                    left + CELL_WIDTH - 1 if words & {"RIGHT", "HORIZONTAL"} else x1, y1), ink)
    draw.rectangle((x0, top if words & {"UP", "VERTICAL"} else y0,
                    x1, top + CELL_HEIGHT - 1 if words & {"DOWN", "VERTICAL"} else y1), ink)


def _draw_character(draw: Any, cell: Cell, left: int, top: int, theme: Theme) -> None:
    ink, paper = theme.ink_and_paper(cell.style)
    width = cell.width * CELL_WIDTH
    if cell.text in BLOCKS:
        x0, y0, x1, y1 = BLOCKS[cell.text]
        draw.rectangle((left + round(x0 * width / 8), top + y0 * CELL_HEIGHT // 8,
                        left + round(x1 * width / 8) - 1, top + y1 * CELL_HEIGHT // 8 - 1),
                       _blend(ink, paper, SHADES.get(cell.text, 1)))
    elif cell.text in LINES:
        _draw_line(draw, cell.text, left, top, ink)
    elif cell.text != " ":
        font = _font_for(cell.text[0], "bold" in cell.style.attributes)
        draw.text((left + width / 2, top + BASELINE), cell.text, ink, font, anchor="ms")
    for attribute, y in (("underline", top + BASELINE + 3), ("struck", top + BASELINE - 8)):
        if attribute in cell.style.attributes:
            draw.rectangle((left, y, left + width - 1, y + 1), ink)


def draw_screen(capture: str, columns: int, theme_name: str = "dark") -> Any:
    """Returns the image of `tmux capture-pane -p -e -N` output, at twice a screen's density."""
    theme, lines = THEMES[theme_name], parse_screen(capture)
    size = (columns * CELL_WIDTH + 2 * MARGIN, len(lines) * CELL_HEIGHT + 2 * MARGIN)
    image = Image.new("RGB", size, f"#{theme.background}")
    draw = ImageDraw.Draw(image)
    placed = [(cell, MARGIN + cell.column * CELL_WIDTH, MARGIN + number * CELL_HEIGHT)
              for number, line in enumerate(lines) for cell in line]
    for cell, left, top in placed:
        draw.rectangle((left, top, left + cell.width * CELL_WIDTH - 1, top + CELL_HEIGHT - 1),
                       theme.ink_and_paper(cell.style)[1])
    for cell, left, top in placed:
        _draw_character(draw, cell, left, top, theme)
    return image


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev picture", description=__doc__)
    parser.add_argument("output", help="the PNG to write")
    parser.add_argument("-L", metavar="NAME", help="tmux's socket name")
    parser.add_argument("-S", metavar="PATH", help="tmux's socket path")
    parser.add_argument("-t", metavar="TARGET", default="", help="the session or pane")
    parser.add_argument("--theme", choices=THEMES, default="dark")
    arguments = parser.parse_args()
    socket = ["-S", arguments.S] if arguments.S else ["-L", arguments.L] if arguments.L else []
    done = subprocess.run(["tmux", "-u", *socket, "display-message", "-p", "-t", arguments.t,
                           "#{pane_width}", ";", "capture-pane", "-peN", "-t", arguments.t],
                          stdout=subprocess.PIPE, encoding="utf-8")
    if done.returncode:
        parser.exit(1)
    columns, capture = done.stdout.split("\n", 1)
    draw_screen(capture, int(columns), arguments.theme).save(arguments.output)


if __name__ == "__main__":
    main()
