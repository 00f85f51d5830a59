import json


def test_a_dataset_with_several_stores_shows_the_recipe_shapes_and_runs_of_each(finished):
    dataset = finished.store("pooled").parent
    stores = json.loads(finished.call("inspect", dataset.name, "--json").stdout)
    assert len(stores) == len(list(dataset.glob("*.zarr"))) > 1
    _listed, *shown = finished.call("inspect", dataset.name).stdout.split("\n\n")
    for store, text in zip(stores, shown, strict=True):
        assert text.startswith(store["path"]) and "backbone.weights" in text.partition("\nRecipe\n")[2]
        for array in store["arrays"].values():
            assert f"{array['shape'][0]} {array['dimensions'][0]}" in text.partition("\nArrays\n")[2]
        assert store["used_by"] and text.partition("\nUsed by\n")[2].split() == store["used_by"]
