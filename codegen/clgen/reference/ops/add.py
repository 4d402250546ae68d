"""The definition of add."""

import numpy as np

from clgen.reference.binary import Binary


class Add(Binary):
    function = np.add
