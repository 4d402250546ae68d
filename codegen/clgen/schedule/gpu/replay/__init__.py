"""The general kernel, which works out a tile's addresses once and replays them along an axis."""
