"""The general kernel, which works out a tile's shuffles once and replays them on similar tiles."""
