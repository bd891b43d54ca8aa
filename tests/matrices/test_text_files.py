import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from erspud import InputError
from erspud.matrices import text
from erspud.matrices.reading import read_matrix

TABLE = np.array([[1.5, -2.25, 0], [0.5, 2.5, 3.125], [-1.5, 0.25, 4.5], [2.5, 0, 1e-7]])
CSV = "1.5,-2.25,0\n0.5,2.5,3.125\n-1.5,0.25,4.5\n2.5,0,1e-07\n"
NAMED = "a,b,c\n" + CSV
EUROPEAN = NAMED.replace(",", ";").replace(".", ",")


def indexed(labels, table=CSV, separator=","):
    return "".join(
        f"{label}{separator}{line}\n" for label, line in zip(labels, table.splitlines(), strict=True)
    )


DATED = indexed(["day", "2024-02-01", "2024-02-02", "2024-02-03", "2024-02-05"], NAMED)
R_ROWS = ['"1"', '"2"', '"3"', '"4"']


@pytest.fixture
def read(tmp_path):
    def read(content, name="Y.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_matrix(tmp_path / name, **options)

    return read


WITH_NAMES = {
    "plain": NAMED,
    "byte-order mark and Windows line ends": "\ufeff" + NAMED.replace("\n", "\r\n"),
    "old Mac line ends": NAMED.replace("\n", "\r"),
    "blank rows": "\n" + NAMED.replace("\n", "\n\n  \n,,\n"),
    "tabs": NAMED.replace(",", "\t"),
    "aligned": NAMED.replace(",", "    "),
    "spaces after commas": NAMED.replace(",", ", "),
    "decimal commas": EUROPEAN,
    "decimal commas and tabs": EUROPEAN.replace(";", "\t"),
    "decimal commas and spaces": EUROPEAN.replace(";", " "),
    "separator line": "sep=;\n" + EUROPEAN,
    "quoted": '"' + NAMED.strip().replace(",", '","').replace("\n", '"\n"') + '"\n',
    "title": "Session 3 of 12,,\n,,\n" + NAMED,
    "export details": "Rate,250\nOperator,unknown\n\n" + NAMED,
    "separators at the ends of lines": NAMED.replace("\n", ",\n"),
    "separators at the ends of data lines": "a,b,c\n" + CSV.replace("\n", ",\n"),
    "empty first column": indexed([""] * 5, NAMED),
    "NumPy header and footer": "# made today\n# a b c\n" + CSV.replace(",", " ") + "# the end\n",
    "pandas": indexed(["", 0, 1, 2, 3], NAMED),
    "remarks": "a,b,c,note\n"
    + CSV.replace("\n", ",checked\n", 1).replace("5\n", "5,\n").replace("7\n", "7,\n"),
    "labels with gaps": indexed(["site", "north", "", "NA", ""], NAMED),
    "a subheading": DATED.replace("c\n", "c\nFirst week,,,\n"),
    "pandas twice": indexed(["", 0, 1, 2, 3], indexed(["Unnamed: 0", 7, 3, 9, 1], NAMED)),
    "R write.csv": '"","a","b","c"\n' + indexed(R_ROWS),
    "R write.csv2": '"";"a";"b";"c"\n' + indexed(R_ROWS, EUROPEAN[6:], ";"),
    "R write.table": '"a" "b" "c"\n' + indexed(R_ROWS, CSV.replace(",", " "), " "),
    "times": indexed(["Time (s)", 0.1, 0.2, 0.7, 0.8], NAMED),
    "dates": indexed(["day", "01.02.2024", "02.02.2024", "03.02.2024", "05.02.2024"], EUROPEAN, ";"),
}
WITHOUT_NAMES = {
    "plain": CSV,
    "MATLAB save -ascii -tabs": "".join("".join(f"  {x: .7e}\t" for x in row) + "\n" for row in TABLE),
    "pandas": indexed(["", 0, 1, 2, 3], "0,1,2\n" + CSV),
    "pandas without index": "0,1,2\n" + CSV,
    "pandas without header": indexed(range(4)),
    "row names": indexed(["w", "x y", '"y, z"', "z"]),
    "a comment as wide as the table": "# time series data\n" + CSV.replace(",", " "),
    "a title in the second column": ",Results,\n" + CSV,
    "wavelengths": indexed(["sample", "w", "x", "y", "z"], "400,410,435.5\n" + CSV),
}


@pytest.mark.parametrize("form", WITH_NAMES)
def test_tables_with_a_header(read, form):
    matrix = read(WITH_NAMES[form])
    np.testing.assert_array_equal(matrix, TABLE.T)
    assert list(matrix["feature"]) == ["a", "b", "c"]


@pytest.mark.parametrize("form", WITHOUT_NAMES)
def test_tables_without_names(read, form):
    np.testing.assert_array_equal(read(WITHOUT_NAMES[form], "Y.TXT"), TABLE.T)


@pytest.mark.parametrize(
    "gap", ["", " ", '""', "NA", "N/A", "NaN", "-nan", "null", "#N/A", "#DIV/0!", "?", "."]
)
@pytest.mark.parametrize("place", [(0, 0), (1, 1), (3, 2)])
@pytest.mark.parametrize("header", ["", "a,b,c\n"])
def test_a_missing_cell_is_nan_in_its_place(read, gap, place, header):
    cells, expected = TABLE.astype(str), TABLE.copy()
    cells[place], expected[place] = gap, np.nan
    np.testing.assert_array_equal(read(header + "\n".join(map(",".join, cells))), expected.T)


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ("NA,NA,NA\n" + CSV, [np.nan] * 3),
        (",,7\n" + CSV, [np.nan, np.nan, 7]),
        (DATED.replace("c\n", "c\n2024-01-31,,,\n"), [np.nan] * 3),
        (DATED.replace("c\n", "c\n2024-01-31,,7,\n"), [np.nan, 7, np.nan]),
    ],
)
def test_a_first_row_with_gaps_does_not_pass_for_a_title(read, content, first):
    np.testing.assert_array_equal(read(content).T, [first, *TABLE])


def test_units_under_the_header_are_no_row_of_gaps(read):
    matrix = read("Na,K,Cl\nnA,,nA\n" + CSV)
    np.testing.assert_array_equal(matrix, TABLE.T)
    assert list(matrix["feature"]) == ["Na nA", "K", "Cl nA"]


def test_gaps_in_a_wide_table_and_in_its_axis_are_not_taken_for_margins(read):
    rng = np.random.default_rng(0)
    Y = np.where(rng.random((30, 3000)) < 0.4, np.nan, rng.normal(size=(30, 3000)))
    np.testing.assert_array_equal(read(pd.DataFrame(Y).to_csv(header=False, index=False)), Y)
    times = np.where(np.isnan(Y[0]), np.nan, np.arange(3000) / 8)
    np.testing.assert_array_equal(read(pd.DataFrame([times, *Y]).T.to_csv(header=False, index=False)), Y)


def test_row_labels_keep_their_text_and_heading(read):
    matrix = read(indexed(["site", "a,b", "007", "1.5", "Ørsted"], EUROPEAN, ";").replace("site", "ID"))
    assert list(matrix["sample"]) == ["a,b", "007", "1.5", "Ørsted"]
    assert matrix["sample"].attrs["long_name"] == "ID"


def test_an_evenly_spaced_first_column_is_an_axis(read):
    Y, times = np.random.default_rng(0).normal(size=(2, 30)), np.round(np.arange(30) / 30, 3)
    matrix = read(pd.DataFrame({"when": times, "a": Y[0], "b": Y[1]}).to_csv(index=False))
    np.testing.assert_array_equal(matrix, Y)
    np.testing.assert_array_equal(matrix["sample"], times)


def test_a_short_title_does_not_turn_counts_into_row_names(read):
    assert read("# photon counts\n3 0 1\n0 0 2\n3 5 0\n1 0 0\n").shape == (3, 4)


def test_samples_option_overrides_the_longer_axis(read):
    np.testing.assert_array_equal(read(CSV, samples="columns"), TABLE)


@settings(max_examples=240, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 1000),
    n=st.integers(2, 12),
    marks=st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ","), (" ", ".")]),
    named=st.booleans(),
    header=st.booleans(),
    index=st.booleans(),
    wide=st.booleans(),
    gap=st.sampled_from([None, "", "NA"]),
)
def test_whatever_pandas_writes_is_read_to_the_last_bit(
    tmp_path_factory, seed, n, marks, named, header, index, wide, gap
):
    rng = np.random.default_rng(seed)
    Y = rng.normal(size=(n, 40)) * (rng.random(40) < 0.8) * 10.0 ** rng.integers(-8, 8)
    if gap or (gap == "" and marks[0] != " "):
        # Each sample keeps an entry, since a line with nothing on it is skipped.
        Y[(rng.random(Y.shape) < 0.4) & (np.arange(n)[:, None] != np.arange(40) % n)] = np.nan
    frame = pd.DataFrame(Y, index=[f"ch {i}" for i in range(n)] if named else None)
    path = tmp_path_factory.mktemp("pandas") / "Y.csv"
    table = frame if wide else frame.T
    table.to_csv(path, sep=marks[0], decimal=marks[1], header=header, index=index, na_rep=gap or "")
    np.testing.assert_array_equal(read_matrix(path), Y)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b,c\n1.5,,2\n2.5,NA,3\n0.5,,1\n4.5,,1\n", r"feature 2 \(b\).*no observed entry"),
        ("x,1.5,2,3,4\ny,,,,\nz,1,2.5,3,1\n", r"feature 2 \(y\).*no observed entry"),
        # None of these may pass for missing entries.
        (NAMED.replace("2.5,3.125", "2.5"), "line 3 has 2 cells"),
        (NAMED + "Source: the lab,,\n", "line 6, column 1.*is text"),
        (DATED + "Source: the lab,,,\n", "line 6.*looks like a note"),
        (DATED + "Rows,4,,\n", "line 6.*looks like a note"),
        (DATED + ",,,7.625\n", "line 6.*looks like a note"),
        (NAMED.replace("\n", ",\n").replace("3.125,", "3,125"), "row 2 of the data.*last column"),
        (CSV.replace("\n", ",\n").replace("3.125,", "3,125"), "row 2 of the data.*last column"),
        (indexed(["subject", 1, "", 2, ""], NAMED), "counts up from 1 with gaps"),
        (NAMED.replace("c\n", "c\nV,n/a,V\n"), "line 2, column 1.*'V' is text"),
        (NAMED.replace("2.5,3", "-,3"), "line 3, column 2.*'-' is text"),
        (NAMED.replace("2.5,3", "Inf,3"), "line 3, column 2.*infinite"),
        (NAMED.replace("2.5,3", "1+2i,3"), "line 3, column 2.*complex"),
        (NAMED.replace("2.5,3", "two,3"), "line 3, column 2.*'two' is text"),
        (NAMED.replace("3.125", '"1,234.5"'), "line 3, column 3.*thousands"),
        (NAMED.replace("3.125", "3,1"), "line 3 has 4 cells, but line 2 has 3"),
        (EUROPEAN.replace("3,125", "3.125"), "line 3, column 3.*has a point"),
        # A damaged first row must not pass for a header, a comment or a title.
        ("x,1,2\n" + CSV, "line 1, column 1: 'x' is text"),
        ("−1.5,−2.5,−3.5\n" + CSV, "line 1, column 1.*ordinary minus"),
        ("a,b\n" + indexed(["1.5%", "2.5%", "3.5%"], "1\n2\n3"), "line 2, column 1.*not a plain number"),
        ("a,b\n" + indexed(["1.5 V", "2.5 V", "3.5 V"], "1\n2\n3"), "line 2, column 1.*'1.5 V'"),
        (indexed(["", "x", "y", "z", "Total"], NAMED), "last row is called 'Total'"),
        ("a,b,c\n1.5,x,2\n2.5,y,3\n", r"line 2, column 2 \(b\): 'x' is text"),
        (NAMED + NAMED, "line 6, column 1.*'a' is text"),
        ("(1+2j) (3+0j)\n(0+0j) (1-1j)\n", "line 1, column 1.*complex"),
        ("1,234\t987\n12\t2,500\n3\t4\n", "decimal mark or a thousands separator"),
        ("0,1,2\n5,0,7\n3,0,0\n1,4,4\n", "may be labels or data"),
        ("a,b,c\n", "no rows of numbers"),
        ("", "is empty"),
        (NAMED.encode("utf-16"), "not UTF-8"),
    ],
)
def test_bad_tables_name_the_cause_and_place(read, content, message):
    with pytest.raises(InputError, match=f"Y.csv.*{message}"):
        read(content)


def test_a_fault_far_below_the_first_lines_is_placed(read):
    with pytest.raises(InputError, match="line 4001, column 4: '9' is in a column that is otherwise empty"):
        read(CSV.replace("\n", ",\n") * 1000 + "1,2,3,9\n")


def test_a_file_over_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(text, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="over the limit"):
        read(CSV)
