"""The definition of subtract."""

import numpy as np

from clgen.reference.binary import Binary


class Subtract(Binary):
    function = np.subtract
