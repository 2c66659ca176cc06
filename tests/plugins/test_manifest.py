import pytest

from helpers import write_pictures
from reid_core import InputError
from reid_core.data.dataset import Sample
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
