"""Excel workbooks. The table is on the one sheet with an `id` column, or on the one named for the kind."""

from __future__ import annotations

import datetime
import io
import re
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile, ZipFile

from ...errors import HotcueError
from .. import limits
from ..formats import Document, Source
from .tables import HEADER_WITHIN, NO_HEADER, Row, is_header, read_rows

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Z]+)(\d+)["'][^<>]*+(?<!/)>""")
_UNCALCULATED = re.compile(_CELL.pattern + rb"<f\b[^<>]*+>(?:[^<]*+</f>)?(?:<v ?/>|<v></v>)?</c>")


def read_workbook(source: Source) -> Document:
    try:
        from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum
    except ImportError:
        raise HotcueError("workbooks need an extra: pip install 'hotcue[xlsx]'") from None

    data = source.read()
    _vet(data)
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    tables = {}
    for sheet in workbook.sheets_metadata:
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible:
            rows = _rows(workbook.get_sheet_by_name(sheet.name, load_merged_cells=True))
            if any(is_header(cells) for _, cells in rows[:HEADER_WITHIN]):
                tables[sheet.name.strip().lower()] = rows
    if not tables:
        raise HotcueError(NO_HEADER, line=1)
    if len(tables) > 1 and source.kind.lower() not in tables:
        raise HotcueError(f"the sheets {', '.join(tables)} all have ids; name the one to use {source.kind!r}")
    return read_rows(tables.get(source.kind.lower()) or next(iter(tables.values())), ".")


def _vet(data: bytes) -> None:
    """Refuse what calamine would run out of memory on, or would read as an empty cell."""
    try:
        archive = ZipFile(io.BytesIO(data))
    except BadZipFile:
        raise HotcueError("not an .xlsx workbook, or one with a password; save it again as .xlsx") from None
    if sum(member.file_size for member in archive.infolist()) > limits.UNPACKED_BYTES:
        raise HotcueError(f"the workbook unpacks to over the limit of {limits.UNPACKED_BYTES >> 20} MB")
    for name in archive.namelist():
        xml = archive.read(name)
        cells = _CELL.findall(xml)
        last = max((column for column, _ in cells), key=lambda column: (len(column), column), default=b"")
        width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(last[:4])))
        if width * (height := max((int(row) for _, row in cells), default=0)) > limits.CELLS:
            raise HotcueError(
                f"a sheet reaches to {last.decode()}{height}, over the limit of {limits.CELLS:,} cells"
            )
        for cell in _UNCALCULATED.finditer(xml):
            if b't="str"' not in cell[0]:  # which is a formula that gave ""
                cause = f"the formula in column {cell[1].decode()} has no saved result"
                raise HotcueError(
                    f"{cause}; open the workbook in a spreadsheet and save it", line=int(cell[2])
                )


def _rows(sheet: CalamineSheet) -> list[Row]:
    grid = [
        [_cell(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)
    ]
    header = next((index for index, row in enumerate(grid[:HEADER_WITHIN]) if is_header(row)), len(grid))
    budget = limits.CELLS
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        # A merged cell shows its value in every row that it covers. Across a whole row it is a heading.
        for row in grid[top + 1 : bottom + 1] if top > header and left < len(grid[0]) else ():
            row[left] = grid[top][left]
        if header < top < len(grid) and left < right and _is_heading(grid[top], left):
            grid[top] = [""] * len(grid[top])
        elif header < top < len(grid) and left < right:
            for row in grid[top : bottom + 1]:
                row[left + 1 : right + 1] = row[left : left + 1] * len(row[left + 1 : right + 1])
        if (budget := budget - (min(bottom, len(grid)) - top + 1) * (right - left + 1)) < 0:
            raise HotcueError(f"merged cells cover over the limit of {limits.CELLS:,} cells")
    return list(enumerate(grid, 1))


def _is_heading(row: list[Any], column: int) -> bool:
    return all(cell == "" for index, cell in enumerate(row) if index != column)


def _cell(cell: Any) -> Any:
    if isinstance(cell, float):
        # A spreadsheet has only floats, and shows 15 digits of them.
        return int(cell) if cell.is_integer() and abs(cell) < 2**53 else float(f"{cell:.15g}")
    if isinstance(cell, datetime.date | datetime.time):
        return cell.isoformat()
    return cell if isinstance(cell, str | int) else str(getattr(cell, "value", cell))
