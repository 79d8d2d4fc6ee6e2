import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firewalker.errors import BadInput
from firewalker.world.survey import read_survey


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("survey") / "stems.csv"

    def read(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_survey(path)

    return read


@pytest.mark.parametrize(
    "content",
    [
        "x_m,y_m,dbh_cm\n1.5,-2,25.4\n3,4.25,0\n",
        "DBH_CM,Species,Y_M,X_M\n25.4,pine,-2,1.5\n0,birch,4.25,3",
        "x_m;y_m;dbh_cm\r\n1,5;-2;25,4\r\n3;4,25;0\r\n;;\r\n",
        "Plot 7, surveyed in 2019\n\nx,y,dbh\n1.5,-2,25.4\n\n3,4.25,0\nEnd of plot\n",
        '\ufeff"X (m)","Y (m)","Diameter (mm)"\n"1,5",-2,254\n3,"4,25",0\n',
        "sep=;\nn;Easting;Northing;DBH [in]\n1;1.5;−2;10\n2;3;4.25;0\n",
        "# x y dbh_m\n1.5   -2  0.254\n# a sapling\n3 4.25 0\n",
        "xCm\tyCm\tDBH in cm\n150\t-200\t25.4\n300\t425\t0\n",
        "x, y, girth_cm\n1.5, -2, 79.79645\n3, 4.25, 0\n",
        "x,y,dbh\n,,\nm,m,mm\n1.5,-2,254\n3,4.25,0\n",
        'x,y,dbh,note\n1.5,-2,25.4,"forked,\nleaning"\n3,4.25,0,\n',
        "tag,x,y,dbh\n#1,1.5,-2,25.4\n#2,3,4.25,0\n",
        "laji;x;y;d1.3\nmänty;1,5;-2;25,4\nmänty;3;4,25;0\n".encode("cp1252"),
    ],
)
def test_a_survey_reads_the_same_however_it_was_saved(read, content):
    assert read(content) == pytest.approx(np.array([(1.5, -2, 0.254), (3, 4.25, 0)]))


@given(
    seed=st.integers(0, 2**32),
    order=st.permutations(range(4)),
    marks=st.sampled_from([",.", ";,", ";.", "\t,", "\t."]),
    title=st.sampled_from(["", "Plot 7\n", "\ufeffMeasured in 2019, by tape\n\n"]),
    spoilt=st.sampled_from(["", "nan", "NA", "#N/A", "inf", "1..2", "-"]),
)
def test_any_survey_reads_back_and_a_spoilt_number_names_its_line(
    read, seed, order, marks, title, spoilt
):
    rng = np.random.default_rng(seed)
    stems = rng.uniform((-50, 6e6, 5), (50, 6e6 + 50, 80), (rng.integers(3, 9), 3)).round(2)
    rows = [["X", "northing_m", "DBH (cm)", "species"]]
    rows += [[*(str(n).replace(".", marks[1]) for n in stem), "pine"] for stem in stems.tolist()]

    def text():
        return title + "\r\n".join(marks[0].join(row[at] for at in order) for row in rows)

    assert read(text()) == pytest.approx(stems * (1, 1, 0.01), abs=1e-9)
    rows[row := rng.integers(1, len(rows))][rng.integers(3)] = spoilt
    with pytest.raises(BadInput, match=f"stems.csv.* line {row + 1 + title.count(chr(10))} "):
        read(text())


@pytest.mark.parametrize("northing", ["6712345,5", "6 712 345,5", "6.712.345,5", "6,712,345.5"])
def test_utm_with_grouped_thousands(read, northing):
    assert read(f"UTM_E;UTM_N;dbh\n512345;{northing};20").tolist() == [[512345, 6712345.5, 0.2]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no header"),
        ("1,2,30\n", "no header"),
        ("x,y,height\n1,2,30\n", "column for diameter"),
        ("x,y,dbh\n1,2,30\n".encode("utf-16"), "UTF-8"),
        ("x,y,dbh\n", "no stems"),
        ("Lat,Lon,dbh\n61.1,24.2,30\n", "latitude"),
        ("x,y,dbh\n24.2001,61.1001,30\n24.2003,61.1002,20\n24.2,61.1,9\n", "degrees"),
        ("x,y,dbh,diameter\n1,2,30,31\n", "both 'dbh' and 'diameter'"),
        ("x,y,dbh\n1,2,30\n\n3,4,NA\n", "'dbh' on line 4 is 'NA'"),
        ("x,y,dbh\n1,2,30\n,4,20\n", "'x' on line 3 is empty"),
        ("x,y,dbh\n1,2,30\n3,inf,20\n", "'y' on line 3"),
        ("x,y,dbh\n1,2,30\n3,4\n", "'dbh' on line 3 is empty"),
        ("x,y,dbh\n1,2,30\n#N/A,4,20\n", "'x' on line 3 is '#N/A'"),
        ("x,y,dbh\n1,2,30\n3 m,4 m,20 cm\n", "'x' on line 3 is '3 m'"),
        ("x,y,dbh\n1,2,-999\n", "line 2"),
        ("x,y,dbh\n1,5,2,5,30\n", "semicolons"),
        ("x;y;dbh\n1,250;2;30\n999.5;4;20\n", "line 2.*thousands"),
        ("x,y,dbh\n1,2,0.3\n3,4,0.25\n", "dbh_m"),
        ("x,y,dbh\n1,2,300\n3,4,250\n", "dbh_mm"),
        ("x,y,dbh_mm\nm,m,cm\n1,2,30\n", "line 2.*unit"),
        ('x,y,dbh,note\n1,2,30,"forked\n3,4,20,\n5,6,20,\n', "quot"),
    ],
)
def test_a_doubtful_survey_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(BadInput, match=rf"stems\.csv: .*{cause}"):
        read(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(BadInput, match=r"absent\.csv"):
        read_survey(tmp_path / "absent.csv")
