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
        ("x,y,dbh\n1,2,30\n3;4;20\n", "'x' on line 3 is '3;4;20'"),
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


@pytest.mark.parametrize(
    "content",
    [
        "x \t y\tdbh\n1.5\t -2   25.4\n3 \t4.25\t\t0\n",
        "x\ty\tdbh\n1.5\t\t-2\t25.4\n3   4.25\t0 \n",
        "  x      y    dbh\n\t1.5\t-2\t25.4\n\t3   4.25 0\t\n",
        "x\ty\tdbh\n1.5 -2 25.4\n3 4.25 0\n",
        "name\tnote\tx\ty\tdbh\nScots pine\t\t1.5\t-2\t25.4\nbirch\tnew\t3\t4.25\t0\n",
    ],
)
def test_spaces_and_tabs_may_line_the_columns_up(read, content):
    assert read(content) == pytest.approx(np.array([(1.5, -2, 0.254), (3, 4.25, 0)]))


def column_of(header, diameters):
    rows = (f"{3 * index},{index % 2 * 5},{each}" for index, each in enumerate(diameters))
    return "\n".join([header, *rows])


MILLIMETRES = [14, 22, 11, 310, 35, 18, 160]


@pytest.mark.parametrize(
    ("header", "diameters", "metres"),
    [
        ("gx,gy,dbh", MILLIMETRES, 0.001),
        ("PX,PY,DBH", [14, 22, 11], 0.001),
        ("gx,gy,dbh", [14.5, 22.1, 812.3], 0.001),
        ("gx,gy,dbh", [1.4, 2.2, 31.5], 0.01),  # under ForestGEO's least 10 mm
        ("gx,gy,dbh_cm", [14, 22, 11], 0.01),
        ("adjEasting,adjNorthing,stemDiameter", [14, 22, 210], 0.01),
    ],
)
def test_a_published_tables_unit_is_its_own(read, header, diameters, metres):
    assert read(column_of(header, diameters))[:, 2] == pytest.approx(np.multiply(diameters, metres))


@pytest.mark.parametrize(
    ("header", "diameters"),
    [
        ("x,y,dbh", MILLIMETRES),
        ("x,y,dbh", [90, 150, 95, 180, 85, 99, 70]),  # trunks would cover a twentieth of the ground
        ("gx,gy,dbh", [14.5, 22.1, 31.5]),
    ],
)
def test_a_doubtful_unit_is_named_and_can_be_given(tmp_path, header, diameters):
    path = tmp_path / "stems.csv"
    path.write_text(column_of(header, diameters))
    with pytest.raises(BadInput, match=r"millimetres.*--dbh-unit"):
        read_survey(path)
    assert read_survey(path, "mm")[:, 2] == pytest.approx(np.multiply(diameters, 0.001))


@pytest.mark.parametrize(
    "content",
    [
        """TreeID\tStemID\tLatin\tQX\tQY\tPX\tPY\tPlotCensusNumber\tDBH\tStatus
1\t1\tAcer rubrum\t1\t2\t21\t42\t9\t250\talive
2\t2\tAcer rubrum\t3\t3\t23\t43\t9\t110\talive
1\t1\tAcer rubrum\t1\t2\t21\t42\t10\t254\talive
2\t2\tAcer rubrum\t3\t3\t23\t43\t10\tNULL\tdead
3\t3\tCarya ovata\t5\t5\t25\t45\t10\t12\talive
""",
        """"individualID","date.x","easting","northing","adjEasting","adjNorthing","stemDiameter"
"NEON.PLA.1","01/07/2019",20,40,21,42,25.4
"NEON.PLA.1","11/08/2016",20,40,21,42,25
"NEON.PLA.2","2019-07-01",20,40,NA,NA,11
"NEON.PLA.2","2016-08-01",20,40,NA,NA,10
"NEON.PLA.3","2016-08-01",20,40,25,45,1.2
Total,,100,200,67,129,72.6
""",
    ],
)
def test_a_published_table_gives_each_standing_stem_once_and_says_what_it_left(tmp_path, content):
    path = tmp_path / "stems.csv"
    path.write_text(content)
    notes = []
    stems = read_survey(path, on_note=notes.append)
    assert stems == pytest.approx(np.array([(21, 42, 0.254), (25, 45, 0.012)]))
    assert "left out: 2." in notes[0] and "left out: 1 " in notes[1] and "25.4 cm" in notes[2]
