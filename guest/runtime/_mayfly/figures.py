"""Sends figures to /output, and gives matplotlib's text a font for every common script."""

import dataclasses
import itertools
import os
import sys
import weakref
from collections.abc import Callable
from functools import partial
from typing import Any

from . import hooks

_OUTPUT = "/output"
_HELPERS = "matplotlib._pylab_helpers"
_SLACK_INCHES = 0.02
_CJK_FAMILY = "WenQuanYi Micro Hei"

# Fonts that models name when they want Chinese, Japanese or Korean text.
_CJK_ALIASES = (
    *("SimHei", "SimSun", "Microsoft YaHei", "Microsoft JhengHei", "PingFang SC", "Heiti TC", "STHeiti"),
    *("Arial Unicode MS", "WenQuanYi Zen Hei", "Source Han Sans SC", "Noto Sans SC", "Noto Sans CJK SC"),
    *("Noto Sans CJK TC", "Noto Sans CJK JP", "Noto Sans CJK KR", "IPAexGothic", "IPAGothic", "MS Gothic"),
    *("Meiryo", "Yu Gothic", "Hiragino Sans", "Malgun Gothic", "NanumGothic", "AppleGothic"),
)

# For each figure that was saved, whether that was into /output.
_saved: weakref.WeakKeyDictionary[Any, bool] = weakref.WeakKeyDictionary()


def _next_path() -> str:
    paths = (f"{_OUTPUT}/figure_{number}.png" for number in itertools.count(1))
    return next(path for path in paths if not os.path.lexists(path))


def _deliver(figure: Any) -> None:
    if not figure.get_children()[1:]:  # It has only its background.
        return
    # As in a notebook, a legend or label beyond the edge is kept. Asking for that always would draw twice.
    figure.savefig(path := _next_path(), format="png")
    drawn, page = figure.get_tightbbox(), figure.bbox_inches.padded(_SLACK_INCHES)
    if not (page.contains(*drawn.min) and page.contains(*drawn.max)):
        figure.savefig(path, format="png", bbox_inches="tight")


def _show(figure: Any) -> None:
    if not _saved.get(figure):
        _deliver(figure)


def _open_figures() -> list[Any]:
    helpers = sys.modules.get(_HELPERS)
    managers = helpers.Gcf.figs if helpers else {}
    return [managers[number].canvas.figure for number in sorted(managers)]


def _close_all() -> None:
    sys.modules[_HELPERS].Gcf.destroy_all()


def _show_all(**_options: object) -> None:
    """Closes them too, as a person would have done before the code went on."""
    for figure in _open_figures():
        _show(figure)
    _close_all()


def probe() -> Callable[[], object]:
    """While it returns what it did at first, there is no figure to deliver."""
    return _open_figures if _HELPERS in sys.modules else partial(sys.modules.get, _HELPERS)


def deliver_unsaved() -> None:
    if _HELPERS in sys.modules and (figures := _open_figures()):
        _close_all()
        for figure in figures:
            if figure not in _saved:
                _deliver(figure)


def _is_in_output(target: Any) -> bool:
    path = target if isinstance(target, (str, bytes, os.PathLike)) else getattr(target, "name", None)
    return isinstance(path, (str, bytes, os.PathLike)) and os.path.realpath(os.fsdecode(path)).startswith(
        _OUTPUT + "/"
    )


def _patch_backends(backend_bases: Any) -> None:
    print_figure = backend_bases.FigureCanvasBase.print_figure

    def print_and_note(canvas: Any, filename: Any, *args: Any, **kwargs: Any) -> Any:
        printed = print_figure(canvas, filename, *args, **kwargs)
        _saved[canvas.figure] = _saved.get(canvas.figure) or _is_in_output(filename)
        return printed

    print_and_note.__wrapped__ = print_figure  # type: ignore[attr-defined]
    backend_bases.FigureCanvasBase.print_figure = print_and_note
    backend_bases.FigureManagerBase.show = lambda manager: _show(manager.canvas.figure)
    backend_bases._Backend.show = staticmethod(_show_all)


def _patch_directories(matplotlib: Any) -> None:
    """It would pass over the image's font cache because that cannot be written."""
    settings = "/etc/matplotlib"
    matplotlib.get_cachedir = matplotlib.get_configdir = lambda: settings


def _patch_fonts(font_manager: Any) -> None:
    fonts = font_manager.fontManager.ttflist
    cjk = next((font for font in fonts if font.name == _CJK_FAMILY), None)
    if cjk is None:
        return
    # With no bold face to find, each bold title would log a warning.
    fonts += [
        dataclasses.replace(cjk, name=name, weight=weight)
        for name in (_CJK_FAMILY, *_CJK_ALIASES)
        for weight in (400, 700)
    ]
    fallback = font_manager.findfont(_CJK_FAMILY)
    find_fonts = font_manager.FontManager._find_fonts_by_props

    def find_fonts_with_fallback(*args: Any, **kwargs: Any) -> list[Any]:
        found = list(find_fonts(*args, **kwargs))
        return found if fallback in found else [*found, fallback]

    font_manager.FontManager._find_fonts_by_props = find_fonts_with_fallback


def _patch_pillow(image: Any) -> None:
    def show(picture: Any, title: str | None = None) -> None:
        fits = picture.mode in ("1", "L", "LA", "P", "RGB", "RGBA")
        (picture if fits else picture.convert("RGB")).save(_next_path())

    image.Image.show = show


def install() -> None:
    hooks.after_import("PIL.Image", _patch_pillow)
    hooks.after_import("matplotlib", _patch_directories)
    hooks.after_import("matplotlib.backend_bases", _patch_backends)
    hooks.after_import("matplotlib.font_manager", _patch_fonts)
