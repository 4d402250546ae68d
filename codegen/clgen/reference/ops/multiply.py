"""The definition of multiply."""

import numpy as np

from clgen.reference.binary import Binary


class Multiply(Binary):
    function = np.multiply
