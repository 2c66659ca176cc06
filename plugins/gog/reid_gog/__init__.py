"""GOG: a Gaussian of the Gaussians of small patches, for each of seven stripes."""

from reid_core import Component, hookimpl

PAPER = (
    "Matsukawa, Okabe, Suzuki and Sato, Hierarchical Gaussian Descriptor for "
    "Person Re-identification, CVPR 2016"
)


@hookimpl
def reid_descriptors() -> list[Component]:
    return [
        Component(
            "gog",
            "Gaussian of Gaussians of position, gradient and colour",
            "reid_gog.descriptor:Gog",
            paper=PAPER,
        ),
        Component(
            "gog_half",
            "GOG from half of its patches, in little over half the time",
            "reid_gog.descriptor:GogHalf",
        ),
        Component(
            "gog_patches",
            "A grid of GOG's patch Gaussians, for an encoder",
            "reid_gog.patches:GogPatches",
            paper=PAPER,
        ),
    ]
