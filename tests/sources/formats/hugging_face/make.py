"""Writes the Parquet files here with Hugging Face's datasets, which is too heavy for the tests.

Run `PYTHONPATH=tests python tests/sources/formats/hugging_face/make.py` to write them again.
"""

import datasets
from datasets import ClassLabel, Dataset, Features, List, Value
from format_files import HUGGING_FACE, png


def images(shades):
    return [{"bytes": png(shade), "path": f"{shade}.png"} for shade in shades]


features = Features(
    image=datasets.Image(), label=ClassLabel(names=["dog", "cat"]), weight=Value("float32")
)
for name, shades, labels in (
    ("train-00000-of-00002", [0, 1, 2], [0, 1, 0]),
    ("train-00001-of-00002", [3, 4], [1, 1]),
    ("validation-00000-of-00001", [5, 6], [0, 1]),
    ("test-00000-of-00001", [7], [-1]),
):
    columns = {"image": images(shades), "label": labels, "weight": [-s / 2 for s in shades]}
    shard = Dataset.from_dict(columns, features)
    shard.to_parquet(HUGGING_FACE / f"repository/data/{name}.parquet", batch_size=2)

objects = {"bbox": List(List(Value("float32"))), "category": List(ClassLabel(names=["car", "bus"]))}
found = [{"bbox": [[0, 0, 1, 1]] * len(own), "category": own} for own in ([0, 1, 0], [0], [])]
Dataset.from_dict(
    {"image": images([0, 1, 2]), "objects": found},
    Features(image=datasets.Image(), objects=objects),
).to_parquet(HUGGING_FACE / "objects.parquet")

Dataset.from_dict(
    {"img": images([0, 1]), "fine_label": [1, 0], "coarse_label": [0, 0]},
    Features(
        img=datasets.Image(),
        fine_label=ClassLabel(names=["oak", "pine"]),
        coarse_label=ClassLabel(names=["tree"]),
    ),
).to_parquet(HUGGING_FACE / "two_labels.parquet")
