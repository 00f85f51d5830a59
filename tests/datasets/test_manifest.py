from dataclasses import asdict

from hypothesis import given, settings
from hypothesis import strategies as st

from framewake.datasets import SPLITS, Item, Manifest
from framewake.files import hash_value

TEXT = st.text(max_size=5) | st.just('"hash": "", "id": ""')
ITEMS = st.builds(
    Item,
    id=TEXT.filter(bool),
    hash=st.text("0123456789abcdef", min_size=1, max_size=4),
    label=TEXT,
    split=st.sampled_from(SPLITS),
    group=TEXT,
    intervals=st.sampled_from([(), ((1, 2), (5, 9))]),
    mask=st.sampled_from(["", "a.png"]),
)


@given(st.lists(ITEMS, max_size=4))
@settings(derandomize=True, deadline=None, max_examples=40)
def test_items_are_saved_whole_and_hash_as_their_json_does(tmp_path_factory, items):
    manifest, file = Manifest("anomaly", "media", tuple(items), drawn={"a": "val"}), tmp_path_factory.mktemp("m") / "m"
    manifest.save(file)
    assert Manifest.load(file) == manifest
    plain = [{name: value for name, value in asdict(item).items() if value or "mask" not in name} for item in items]
    assert manifest.items_hash == hash_value(plain)
