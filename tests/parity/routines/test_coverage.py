from pathlib import Path

from binding import exported_operators, exported_signatures


def test_every_routine_has_cases() -> None:
    sources = "".join(path.read_text() for path in Path(__file__).parent.glob("test_*.py"))
    routines = set(exported_signatures()) - set(exported_operators())
    assert routines
    assert [name for name in routines if f'"{name}"' not in sources] == []
