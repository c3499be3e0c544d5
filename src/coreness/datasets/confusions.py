"""The classes that asymmetric label noise confuses, as the literature on noisy labels has them."""

_SUPERCLASSES = (
    "beaver dolphin otter seal whale",
    "aquarium_fish flatfish ray shark trout",
    "orchid poppy rose sunflower tulip",
    "bottle bowl can cup plate",
    "apple mushroom orange pear sweet_pepper",
    "clock keyboard lamp telephone television",
    "bed chair couch table wardrobe",
    "bee beetle butterfly caterpillar cockroach",
    "bear leopard lion tiger wolf",
    "bridge castle house road skyscraper",
    "cloud forest mountain plain sea",
    "camel cattle chimpanzee elephant kangaroo",
    "fox porcupine possum raccoon skunk",
    "crab lobster snail spider worm",
    "baby boy girl man woman",
    "crocodile dinosaur lizard snake turtle",
    "hamster mouse rabbit shrew squirrel",
    "maple_tree oak_tree palm_tree pine_tree willow_tree",
    "bicycle bus motorcycle pickup_truck train",
    "lawn_mower rocket streetcar tank tractor",
)
_CLOTHES = {
    "Ankle boot": "Sneaker",
    "Sneaker": "Sandal",
    "Pullover": "Shirt",
    "Coat": "Dress",
    "Dress": "Coat",
}

CONFUSIONS = {
    "mnist": {"2": "7", "3": "8", "5": "6", "6": "5", "7": "1"},
    "fashion_mnist": _CLOTHES,
    "fashion_mini": _CLOTHES,
    "cifar10": {
        "truck": "automobile",
        "bird": "airplane",
        "deer": "horse",
        "cat": "dog",
        "dog": "cat",
    },
    "cifar100": {
        name: names[(place + 1) % len(names)]
        for names in map(str.split, _SUPERCLASSES)
        for place, name in enumerate(names)
    },
}
"""By dataset, the class that each class is mistaken for."""
