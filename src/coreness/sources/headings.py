"""The headings under which tables usually give paths, labels, splits and groups."""

import re

PATH_HEADINGS = ["path", "filepath", "imagepath", "file", "filename", "image", "imagename"]
PATH_HEADINGS += ["filepaths", "paths", "imgpath", "imagefile", "fname", "img", "images"]
ID_HEADINGS = ["imageid", "imgid", "id", "idcode", "name", "imageindex"]
LABEL_HEADINGS = ["label", "labels", "class", "classname", "category", "target"]
"""In order of preference."""
RARER_LABEL_HEADINGS = ["tags", "classes", "categories", "classid", "categoryid", "labelname"]
RARER_LABEL_HEADINGS += ["breed", "species", "diagnosis", "dx", "findinglabels", "predictionstring"]
SPLIT_HEADINGS = ["split", "set", "subset", "usage", "partition", "datasplit"]
GROUP_HEADINGS = ["group", "groups", "groupid"]


def plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())
