import pytest

from onlooker.core.errors import OnlookerError
from onlooker.perception.live.things import Thing, read_things

CUP = '[cup]\nsize = [0.08, 0.08, 0.1]\ncolours = ["#D9332b"]\n'


def test_an_objects_file_is_read_with_any_name(tmp_path):
    path = tmp_path / "objects.toml"
    path.write_text(CUP.replace("cup", '"tasse à thé"') + "heading = 1\n", "utf-8-sig")
    assert read_things(path) == (Thing("tasse à thé", (0.08, 0.08, 0.1), ((217, 51, 43),), 1),)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "names no object"),
        ("[cup", "cannot be read"),
        ("format_version = 2\n" + CUP, "Upgrade"),
        ("size = 1\n", "in no section"),
        (CUP.replace("cup", "hand"), "joints"),
        (CUP.replace("colours", "colors"), "cup.colors is not a setting"),
        (CUP.replace("0.1]", "100]"), "in metres"),
        (CUP.replace("0.1]", "nan]"), "in metres"),
        (CUP.replace("#D9332b", "red"), "cup.colours"),
        (CUP + "heading = 90", "radians"),
    ],
)
def test_a_faulty_objects_file_is_refused_by_name(tmp_path, text, cause):
    path = tmp_path / "objects.toml"
    path.write_text(text)
    with pytest.raises(OnlookerError, match=cause) as refusal:
        read_things(path)
    assert str(path) in str(refusal.value)
