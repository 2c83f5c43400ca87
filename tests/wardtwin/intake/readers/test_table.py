import gzip
import io
import zipfile
from datetime import date, datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bus_schemas.errors import BadInput
from bus_schemas.messages.facts import Stay
from tests.support.reading import KEY, at, read
from wardtwin.intake.readers import files

CLEAN = (
    "stay_id,admitted,discharged,ward\n"
    "NA,2024-01-31 08:30,2024-02-02 16:00,North\n"
    "007,2024-02-01 00:00,,North\n"
    "7,2024-02-03 23:15,2024-02-04 09:00,Süd\n"
)
STAYS = [
    Stay(KEY.of("visit", "NA"), at("2024-01-31T08:30"), at("2024-02-02T16:00"), "North"),
    Stay(KEY.of("visit", "007"), at("2024-02-01T00:00"), None, "North"),
    Stay(KEY.of("visit", "7"), at("2024-02-03T23:15"), at("2024-02-04T09:00"), "Süd"),
]
HEADER, *ROWS = CLEAN.splitlines()


def zipped(**members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


CELLS = [
    [],
    [None, "Stay ID", "Admitted", "Discharged", "Ward"],
    [None, "NA", datetime(2024, 1, 31, 8, 30), datetime(2024, 2, 2, 16), "North"],
    [None, "007", date(2024, 2, 1), None, "North"],
    [None, 7, datetime(2024, 2, 3, 23, 15), datetime(2024, 2, 4, 9), "Süd"],
]
SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "windows": "\ufeffsep=,\r\n" + CLEAN.replace("\n", "\r\n"),
    "title": 'Stays; all wards, "draft\nDate,2024-03-01\n\n' + CLEAN,
    "headers": "\n".join(["Visit No.,ADMISSION DATE,Date of discharge ,Ward Name", *ROWS]),
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "pages": "\n".join([HEADER, "---,---", ROWS[0], HEADER, *ROWS[1:], "Total,3,,", "(3 rows)"]),
    "spellings": CLEAN.replace(",,North", ",NULL, NORTH.").replace("ü", "u\u0308"),
    "open until 9999": CLEAN.replace(",,", ",9999-12-31 00:00:00,").replace("\n7,", "\n7.0,"),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped(**{"stays.csv": CLEAN, "__MACOSX/._stays.csv": "x"}),
    "workbook": workbook(Notes=[["Read me"]], Blank=[], Data=CELLS),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_stays(read_text, name):
    assert read_text("stays", SAVED[name]).facts == STAYS


def test_options_are_laid_over_the_site_files_format(read_text):
    text = "Fall;Von;Bis;Haus\n1;01.02.24;03.02.24;Süd\n2;01.02.24;;Nord\n3;02.02.24;;Ost\n"
    kept = {"columns": {"id": "Fall", "admitted": "Bis"}, "date_order": "dmy", "encoding": "cp1252"}
    batch = read_text(
        "stays",
        text.encode("cp1252"),
        site={"reading": {"stays": kept}},
        columns={"admitted": "von", "discharged": "BIS"},
        where={"haus": ("süd", "Ost")},
    )
    assert [stay.admitted for stay in batch.facts] == [at(f"2024-02-0{n}T12:00") for n in (1, 2)]
    assert (batch.read, batch.left_out) == (3, {"not picked by --where": 1})


BAD = (
    f"Title\n{HEADER}\n"
    '1,2024-01-01,2024-01-02,"North\nwing"\n'
    "2,Smith,2024-01-02,North\n"
    "3,2024-01-05,2024-01-02,North\n"
    ",2024-01-01,,North\n"
    "5,2024-01-01\n"
    "6,Smith,Jo,2024-01-01,North\n"
    "2.41E+07,2024-01-01,,North\n"
    "1,2024-01-01,2024-01-03,North\n"
    "8,2024-01-01,2291-01-03,North\n"
    "9,2024-02-30,,North\n"
)


def test_bad_rows_are_listed_by_line_without_their_cells(read_text):
    with pytest.raises(BadInput, match="--skip-bad-rows") as refusal:
        read_text("stays", BAD)
    assert [line.strip() for line in str(refusal.value).splitlines()[1:]] == [
        "lines 5, 13: admitted is not a date from 1970 to 2299, like 2024-03-05 14:30",
        "line 6: discharged is before admitted",
        "line 7: stay_id is empty",
        "line 8: has 2 cells, and the header 4",
        "line 9: has 5 cells, and the header 4",
        "line 10: stay_id has lost digits in a spreadsheet: export it as text",
        "line 11: has the same stay_id as an earlier row, but differs from it",
        "line 12: discharged is in the future, in the zone UTC",
    ]
    batch = read_text("stays", BAD, skip=True)
    assert (batch.read, len(batch.facts), batch.left_out) == (10, 1, {"bad row": 9})


def test_a_workbooks_bad_row_has_its_row_number(read_text):
    with pytest.raises(BadInput, match="line 6: Discharged is not a date"):
        read_text("stays", workbook(Data=[*CELLS, [None, 8, date(2024, 2, 1), "#REF!", "North"]]))


def test_repeats_count_once_and_the_later_file_wins(tmp_path):
    (first := tmp_path / "a.csv").write_text(CLEAN + ROWS[0], "utf-8")
    (second := tmp_path / "b.csv").write_text(f"{HEADER}\n007,2024-02-01 00:00,2024-02-09 10:00,X")
    batch = read("stays", first, second)
    assert batch.left_out == {"repeated row": 1, "repeated in a later file": 1}
    assert [stay.location for stay in batch.facts] == ["North", "X", "Süd"]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("", {}, "No row of headers"),
        (HEADER, {}, "no rows"),
        ("Jo Smith,40801234,2024-01-01\n", {}, "No row of headers"),
        ("NK1|1|Smith^Jo|WIFE\nPV1|1|I|North\n", {}, "No row of headers"),
        ('{\n"family": "Smith", "use": "usual"\n}', {}, "No row of headers"),
        ("Fall,Von\n1,2024-01-01\n", {}, "--column admitted=HEADER. Its headers are Fall, Von"),
        (CLEAN, {"columns": {"unit": "Bay"}}, "no column 'Bay'"),
        (CLEAN, {"columns": {"bay": "ward"}}, "'bay' is none of the fields"),
        (CLEAN, {"where": {"site": "A"}}, "no column 'site' for --where"),
        (CLEAN, {"where": {"ward": "East"}}, "no rows that --where picks"),
        (CLEAN.replace("ward", "Admitted"), {}, "two columns called"),
        (CLEAN.replace("North", '"Smith', 1), {}, "line 2: a quotation mark"),
        (CLEAN.encode("cp1252"), {}, "not utf-8 text"),
        (CLEAN + "x" * 100_001, {}, "over 100,000 characters"),
        (gzip.compress(CLEAN.encode())[:-9], {}, "damaged"),
        (zipped(a=CLEAN)[:-30], {}, "damaged"),
        (zipped(a=CLEAN, b=CLEAN), {}, "holds 2 files"),
        (zipped(a=gzip.compress(CLEAN.encode())), {}, "another archive"),
        (zipped(**{"xl/workbook.xml": "<"}), {}, "damaged"),
        (workbook(Jan=CELLS, Feb=CELLS), {}, "Jan, Feb: choose one with --sheet"),
        (workbook(Jan=CELLS), {"sheet": "Feb"}, "no such sheet"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_refusal_names_its_cause_and_no_patient(read_text, content, options, cause):
    with pytest.raises(BadInput, match=cause) as refusal:
        read_text("stays", content, **options)
    assert "Smith" not in str(refusal.value)


@pytest.mark.parametrize("name", ["clean", "gzip", "zip", "workbook"])
def test_the_limit_of_size_holds_for_the_unpacked_bytes(read_text, monkeypatch, name):
    monkeypatch.setattr(files, "MAX_BYTES", 6000)
    big = CLEAN + "\n" * 6000
    content = {"clean": big, "gzip": gzip.compress(big.encode()), "zip": zipped(a=big)}
    with pytest.raises(BadInput, match="over the limit of 6,000 bytes"):
        read_text("stays", content.get(name, SAVED["workbook"]))


def test_the_limits_of_rows_and_cells(read_text, monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(buffer := io.BytesIO())
    with pytest.raises(BadInput, match="limit of cells"):
        read_text("stays", buffer.getvalue())
    monkeypatch.setattr("wardtwin.intake.readers.rows.MAX_ROWS", 2)
    with pytest.raises(BadInput, match="over 2 rows"):
        read_text("stays", CLEAN)


def test_a_missing_file_or_a_folder_is_bad_input(tmp_path):
    for path in (tmp_path / "gone.csv", tmp_path):
        with pytest.raises(BadInput, match="cannot read"):
            read("stays", path)


CELL = st.sampled_from(
    ["", "2024-01-31", "1/2/24", "13/1/2024 24:00", "9:30", "45000,5", "٣", "²", "yes", "8%", "0.5"]
) | st.text('0123456789-/:. T+Ze%"\0', max_size=14)


@pytest.mark.parametrize(
    ("kind", "header"),
    [
        ("stays", "id;admitted;admitted_time;discharged"),
        ("appointments", "date;time;arrived;other"),
        ("waitlist", "joined;admitted;left;discharged"),
        ("census", "date;North;South;Total"),
    ],
)
@given(rows=st.lists(st.lists(CELL, min_size=4, max_size=4), max_size=4))
def test_any_cells_are_read_or_refused(tmp_path_factory, kind, header, rows):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text("\n".join([header, *map(";".join, rows)]), "utf-8")
    try:
        batch = read(kind, path, skip=True, date_order="dmy")
    except BadInput:
        return
    assert batch.read <= len(rows)
