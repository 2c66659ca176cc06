import zipfile
from datetime import datetime

import pytest
from PIL import Image

from helpers import write_pictures
from reid_core import InputError
from reid_core.data.dataset import Sample
from reid_core.data.trials import make_trials
from reid_manifest.reader import Manifest

CLEAN = "path,identity,camera,split\nc/a.png,007,1,train\nc/b.png,7,2,query\nc/c.png,NA,1,gallery\n"


@pytest.fixture
def read(tmp_path):
    write_pictures(tmp_path, ["c/a.png", "c/b.png", "c/c.png"])

    def read(text, encoding="utf-8"):
        (tmp_path / "m.csv").write_bytes(text.encode(encoding))
        return Manifest().read(tmp_path / "m.csv")

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n").replace("/", "\\"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , ").replace("train", "TRAIN").replace("path", "Path"),
        "My crops, by path and person\n,,,\n\n" + CLEAN.replace("\nc/b", "\n,,,\n\nc/b"),
        CLEAN + CLEAN,
        CLEAN.replace("path,identity,camera,split", "File name,label,cam,Subset"),
        CLEAN.replace("path,identity,camera", "img_path,person_id,camid").replace(
            ",7,2", ",7.0,2.0"
        ),
        CLEAN.replace("path,", "video_path,crop,").replace("\nc/", "\nv.mp4,c/"),
        'note,"SPLIT",camera,identity,path\n"x,\ny",train,1,007,c/a.png\n,query,2,7,c/b.png\n'
        ",gallery,1,NA,c/c.png,,",
    ],
)
def test_reads_what_spreadsheets_save(read, tmp_path, text):
    assert read(text).samples == [
        Sample(str(tmp_path / "c/a.png"), "007", "1", "train"),
        Sample(str(tmp_path / "c/b.png"), "7", "2", "query"),
        Sample(str(tmp_path / "c/c.png"), "NA", "1", "gallery"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n" + CLEAN.replace("c/b", "c/gone"), r"line 4: there is no file .*gone\.png"),
        (CLEAN.replace("query", "dev"), "line 3: the split 'dev'"),
        (CLEAN.replace(",query", ","), "line 3: the split is empty"),
        (CLEAN.replace(",7,", ",Doe, Jo,"), "line 3: more cells than the header"),
        (CLEAN.replace(",7,", ',"7,'), "quote"),
        (CLEAN + "c/a.png,8,1,query\n", "line 5: line 2 gives this picture another identity"),
        (CLEAN.replace("path", "where"), "no header with a column named path"),
        (CLEAN.replace("camera", "Identity"), "two columns named identity"),
        ("path,identity\n", "no rows"),
        ("path,label\nc/a.png,person\nc/b.png,car\n", "a detector's classes"),
        ("path,track,identity\nc/a.png,1,ann\nc/b.png,1,bob", "line 3: track 1 is bob here"),
        ("path,track,x,y,w,h\nc/a.png,1,0,0,4,8\nc/a.png,1,4,0,4,8", "line 3: .*another box"),
        ("path,time\nc/a.png,5\nc/b.png,2026-03-01T09:00", "line 3: .*line 2 has a number"),
        ("path,time\nc/a.png,2026-03-01T09:00Z\nc/b.png,2026-03-01T09:00", "line 3: .*without a"),
        ("path,time\nc/a.png,01/02/2026 09:00", "line 2: .*ISO 8601"),
        ("path,time\nc/a.png,1772357400000", "line 2: .*milliseconds"),
        ("path,time\nc/a.png,2026-03-01", "no time of day"),
        ("path,time\nc/a.png,46083.3959606482\nc/b.png,46083.3959722222", "days since 1900"),
        ('path,time\nc/a.png,"1,250"', "decimal or thousands"),
        ("path,x,y,w,h\nc/a.png,0.1,0.1,0.8,0.8", "fractions"),
        ("path,x1,y1,x2,y2\nc/a.png,5,9,2,4", "end before they start"),
        ("path,x,y,w,h\nc/a.png,4,8,8,16", "two corners"),
        ("path,identity,x,y\nc/a.png,1,0,0\n", "only some of the box columns"),
        ("path;identity;x;y;w;h\nc/a.png;1;0;0;1,5;nan\n", "line 2: the box"),
        ("path,identity,trial\nc/a.png,1,0\nc/b.png,1,1\n", "needs a split column"),
    ],
)
def test_names_the_fault(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_another_encoding_is_refused_with_the_remedy(read):
    with pytest.raises(InputError, match="CSV UTF-8"):
        read(CLEAN.replace("NA", "Zoë"), "cp1252")


def test_trials_share_their_samples(read):
    rows = ["a,1,train,x", "b,2,query,x", "c,2,gallery,x", "c,2,query,y", "b,2,gallery,y"]
    dataset = read("path,identity,split,trial\n" + "\n".join(f"c/{r[0]}.png{r[1:]}" for r in rows))
    assert len(dataset.samples) == 3
    trials = [(list(t.train), list(t.query), list(t.gallery)) for t in dataset.trials]
    assert trials == [([0], [1], [2]), ([], [2], [1])]


def test_boxes_make_several_samples_of_one_frame(read):
    samples = read("path,identity,x,y,w,h\nc/a.png,1,0,0,4,8.5\nc/a.png,2,4,0,4,8\n").samples
    assert [sample.box for sample in samples] == [(0, 0, 4, 8.5), (4, 0, 4, 8)]


@pytest.mark.parametrize(
    "text",
    [
        "path,x1,y1,x2,y2\nc/a.png,1,2,4.5,10",
        "path,width,height,xmin,ymin,xmax,ymax\nc/a.png,8,16,1,2,4.5,10",
        "path,bb_left,bb_top,bb_width,bb_height\nc/a.png,1,2,3.5,8",
        "path,x_center,y_center,w,h\nc/a.png,2.75,6,3.5,8",
        'path,bbox\nc/a.png,"[1, 2, 3.5, 8]"',
        "path,xyxy\nc/a.png,[1. 2. 4.5 10.]",
        "path;x;y;w;h\nc/a.png;1,0;2;3,5;8",
    ],
)
def test_every_form_of_a_box(read, text):
    assert read(text).samples[0].box == (1, 2, 3.5, 8)


def test_sizes_that_look_like_corners_can_be_vouched_for(read):
    assert read("path,left,top,width,height\nc/a.png,4,8,8,16").samples[0].box == (4, 8, 8, 16)


@pytest.mark.parametrize(
    ("header", "cells", "query", "gallery"),
    [
        ("split", ["train", "test", "Test"], [1, 2], [1, 2]),
        ("split", ["train", "val", "validation"], [1, 2], [1, 2]),
        ("split", ["val", "query", "test"], [1], [2]),
        ("split,is_query", ["train,", "test,1", "test,0"], [1], [2]),
        ("split,is_query,is_gallery", ["train,,", "val,True,True", "val,False,True"], [1], [1, 2]),
    ],
)
def test_other_ways_to_split(read, header, cells, query, gallery):
    rows = [f"c/{name}.png,{name == 'a'},{cell}" for name, cell in zip("abc", cells, strict=True)]
    (trial,), _, _ = make_trials(read("\n".join([f"path,identity,{header}", *rows])), None, 0)
    assert (list(trial.query), list(trial.gallery)) == (query, gallery)
    assert list(trial.train) == [0] * cells[0].startswith("train")


@pytest.mark.parametrize(
    ("cells", "times"),
    [
        (
            ["46083.0333333333", "46083.0666666667", "NaN"],
            [46083.0333333333, 46083.0666666667, None],
        ),
        (
            ["2026-03-01 09:30", "2026/03/01T09:30:00", ""],
            [datetime(2026, 3, 1, 9, 30)] * 2 + [None],
        ),
    ],
)
def test_times(read, cells, times):
    rows = [f"c/{name}.png,{cell}" for name, cell in zip("abc", cells, strict=True)]
    assert [sample.time for sample in read("\n".join(["path,timestamp", *rows])).samples] == times


def test_an_identity_covers_its_track_and_no_other(read):
    dataset = read("path,cam,track,identity\nc/a.png,1,5,\nc/b.png,1,5.0,ann\nc/c.png,2,5,")
    assert [sample.identity for sample in dataset.samples] == ["ann", "ann", None]
    assert dataset.labels_from == "the column identity"


@pytest.mark.parametrize("column", ["camera", "recording", "video", "day"])
def test_a_track_number_belongs_to_its_camera_and_recording(read, column):
    samples = read(f"path,{column},track\nc/a.png,x,1\nc/b.png,x,1\nc/c.png,y,1").samples
    assert samples[0].track_key == samples[1].track_key != samples[2].track_key
    assert {sample.identity for sample in samples} == {None}


def test_a_file_is_found_in_either_unicode_form(read, tmp_path):
    Image.new("RGB", (8, 16)).save(file := tmp_path / "Jose\u0301.png")
    (sample,) = read("path,identity\nJos\u00e9.png,Jose\u0301").samples
    assert file.samefile(sample.path)
    assert sample.identity == "Jos\u00e9"


def test_a_failed_lookup_is_nobody(read):
    assert read(CLEAN.replace("NA", "#N/A")).samples[2].identity is None


def test_excels_unicode_text(read):
    text = CLEAN.replace("NA", "Łucja")
    assert read(text.replace(",", "\t"), "utf-16").samples == read(text).samples


def test_a_workbook_reads_as_its_csv(read, tmp_path):
    def cell(text):
        if text.isdigit() and text != "007":
            return f"<c><v>{text}</v></c>"
        return f'<c t="inlineStr"><is><t>{text}</t></is></c>'

    lines = ["My crops", *CLEAN.replace("gallery", "").split()]
    merged = '<mergeCells><mergeCell ref="D4:D5"/></mergeCells>'
    rows = "".join(f"<row>{''.join(map(cell, line.split(',')))}</row>" for line in lines)
    schema = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = '<Relationships><Relationship Id="a" Type="{}" Target="{}"/></Relationships>'.format
    sheet = '<sheet name="Crops" sheetId="1" r:id="a"/>'
    parts = {
        "_rels/.rels": link(f"{schema}/officeDocument", "xl/workbook.xml"),
        "xl/workbook.xml": f'<workbook xmlns:r="{schema}"><sheets>{sheet}</sheets></workbook>',
        "xl/_rels/workbook.xml.rels": link(f"{schema}/worksheet", "worksheets/1.xml"),
        "xl/worksheets/1.xml": f"<worksheet><sheetData>{rows}</sheetData>{merged}</worksheet>",
    }
    with zipfile.ZipFile(tmp_path / "m.xlsx", "w") as book:
        for name, content in parts.items():
            book.writestr(name, content)
    expected = read(CLEAN.replace("gallery", "query")).samples
    assert Manifest().read(tmp_path / "m.xlsx").samples == expected
    (tmp_path / "m.xlsx").write_text(CLEAN)
    with pytest.raises(InputError, match="Save it as CSV"):
        Manifest().read(tmp_path / "m.xlsx")
