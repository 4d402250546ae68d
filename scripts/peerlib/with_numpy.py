"""numpy as a peer."""

import numpy as np

from clgen.spec import Spec
from peerlib.base import Function, NumpyLike, Peer
from peerlib.graph import express


class Numpy(Peer):
    def build(self, spec: Spec) -> Function:
        library = NumpyLike(np)
        return lambda *arrays: [np.asarray(y, order="C") for y in express(spec, library, [*arrays])]
