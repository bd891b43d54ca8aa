"""The photographs that may be used, and their credits. Light to import: the Snakefile reads it.

All are inside scikit-image's wheel, so nothing is downloaded, and its docstrings give these licences.
"""

CREDITS = {
    "astronaut": "NASA, public domain",
    "brick": "CC0Textures, CC0",
    "camera": "Lav Varshney, CC0",
    "chelsea": "Stefan van der Walt, CC0",
    "clock": "Stefan van der Walt, public domain",
    "coffee": "Rachel Michetti, CC0",
    "grass": "linolafett, CC0",
    "gravel": "CC0Textures, CC0",
    "hubble_deep_field": "NASA, public domain",
    "retina": "Mikael Häggström, CC0",
    "rocket": "SpaceX, public domain",
}

# The shortest side of any of them is 300 pixels.
LARGEST_CROP = 296
# The dimension of 8 × 8 patches less their means.
PATCH_RANK = 63
