"""Index expressions as OpenCL C."""

from collections.abc import Callable
from functools import reduce

from clgen.expr import (
    Expr,
    Int,
    Named,
    Op,
    Sum,
    Symbol,
    Var,
    ceil_div,
    collect,
    high,
    is_nonnegative,
    is_op,
    log2,
    low,
    maximum,
    power_of_two,
    product,
    total,
    variables,
    walk,
)
from clgen.expr.text import ADDITIVE, MULTIPLICATIVE, PRIMARY, Printed, Printer
from clgen.ir import Buffer, Lookup, Table

from .arguments import Arguments


class IndexPrinter(Printer):
    """Whatever depends on no coordinate is left to the host, and arrives as an argument."""

    def __init__(
        self,
        arguments: Arguments,
        bits: int,
        need: Callable[..., str],
        load: Callable[[Buffer, Int], str],
    ) -> None:
        self.type = "int" if bits == 32 else "long"
        self._arguments, self._need, self._load = arguments, need, load
        self._hints: dict[Int, str] = {}
        self.subject = "index"
        self.shuns_long_division = False
        self.read: set[str] = set()
        """The names of the variables that were printed."""

    def whole(self, x: Int, subject: str) -> str:
        """`x` as all of a right-hand side, which needs no parentheses or cast around it."""
        self.subject = subject
        text = self(x)
        for opening in ("(", "(int)("):
            if text.startswith(opening) and _closes_at_end(text[len(opening) - 1 :]):
                return text[len(opening) : -1]
        return text

    def name_hint(self, x: Int, name: str) -> None:
        """Suggest a name, should `x` become an argument."""
        self._hints.setdefault(x, name)

    def node(self, x: Int) -> Printed:
        if isinstance(x, Expr) and not x.variables:
            hint = self._hints.get(x, self.subject)
            return self._arguments.scalar(x, self.type, hint), PRIMARY
        if isinstance(x, Var):
            self.read.add(x.name)
        return (self._lookup(x), PRIMARY) if isinstance(x, Lookup) else super().node(x)

    def _lookup(self, x: Lookup) -> str:
        address, last, shift, most = x.args
        if variables(address):
            # Built as they are, since a coordinate's own bounds would simplify them away.
            address = Op("min", (Op("max", (address, 0), 0, high(address)), last), 0, high(last))
        for value, name in ((last, "last_index"), (shift, "extent"), (most, "last")):
            self.name_hint(value, name)
        word = self._load(x.buffer, address)
        if isinstance(x.buffer, Table):
            word = word if self.type == "int" else f"(long){word}"
            return word if shift == 0 else f"({word} + ({word} < 0 ? {self(shift)} : 0))"
        function = self._need("checked" if x.strict else "clamped", x.buffer.dtype, self.type)
        return f"{function}({word}, {self(shift)}, {self(most)})"

    def products(self, x: Sum) -> list[tuple[tuple[Expr, ...], int]]:
        products = []
        for atoms, coefficient in collect(x).items():
            if isinstance(coefficient, int):
                products.append((atoms, coefficient))
                continue
            sign = -1 if high(coefficient) <= 0 else 1
            factor = coefficient * sign
            assert isinstance(factor, Expr)
            axis = min((v.name for atom in atoms for v in atom.variables), default="")
            self.name_hint(factor, f"{axis}_stride" if atoms else "offset")
            products.append(((*atoms, factor), sign))

        def order(term: tuple[tuple[Expr, ...], int]) -> tuple[bool, bool, int, int]:
            atoms, coefficient = term
            return (
                coefficient < 0,
                not any(a.variables for a in atoms),
                -len(atoms),
                -abs(coefficient),
            )

        return sorted(products, key=order)

    def inequality(self, x: Int) -> Printed:
        moving = [(atoms, c) for atoms, c in collect(x).items() if atoms]
        start = collect(x).get((), 0)
        if all(high(coefficient) <= 0 for _, coefficient in moving):
            self.name_hint(start + 1, "end")
            return self.compare("<", start - x, start + 1)
        rising = total(product(atoms) * c for atoms, c in moving if high(c) > 0)
        if isinstance(start, int) and start < 0 and variables(rising - x):
            return self.compare("<", rising - x - 1, rising)
        self.name_hint(-start, "start")
        return self.compare(">=", rising, rising - x)

    def call(self, x: Op) -> Printed:
        cast = "(long)" if self.type == "long" else ""
        operands = [f"{cast}{a}" if isinstance(a, int) else self(a) for a in x.args]
        return reduce(lambda a, b: f"{x.kind}({a}, {b})", operands), PRIMARY

    def division(self, x: Op) -> Printed:
        numerator, divisor = x.args
        is_quotient = x.kind == "div"
        sign = "/" if is_quotient else "%"
        self.name_hint(divisor, "extent")
        if isinstance(divisor, int) and divisor & divisor - 1 == 0:
            operation = f">> {divisor.bit_length() - 1}" if is_quotient else f"& {divisor - 1}"
            return f"({self(numerator, PRIMARY)} {operation})", PRIMARY
        is_long = self.type == "long" and self.shuns_long_division
        if variables(divisor) or low(divisor) < 0 or not is_nonnegative(numerator):
            function = (
                self._need(f"long_floor_{x.kind}")
                if is_long
                else self._need(f"floor_{x.kind}", self.type)
            )
            return f"{function}({self(numerator)}, {self(divisor)})", PRIMARY
        if is_long:
            function = self._need(f"long_{x.kind}")
            return f"{function}({self(numerator)}, {self(divisor)})", PRIMARY
        if self.type == "long":
            return self.binary(sign, numerator, divisor)
        if isinstance(divisor, int) and is_quotient and high(numerator) < 2 * divisor:
            return f"({self(numerator, ADDITIVE)} >= {divisor})", PRIMARY
        if isinstance(divisor, int):
            return f"(int)({self(numerator, MULTIPLICATIVE)} {sign} {divisor}u)", PRIMARY
        if is_quotient:
            return self._multiply_and_shift("divide", numerator, divisor), PRIMARY
        if any(is_op(node, "div", "mod") and node.variables for node in walk([numerator])):
            # Written out, the numerator would stand twice, and so double at each level.
            return self._multiply_and_shift("modulo", numerator, divisor, self(divisor)), PRIMARY
        quotient = self._multiply_and_shift("divide", numerator, divisor)
        return f"{self(numerator, ADDITIVE)} - {quotient} * {self(divisor)}", ADDITIVE

    def _multiply_and_shift(self, helper: str, numerator: Int, divisor: Expr, *more: str) -> str:
        """Divide by a host value without a division: exact for numerators below 2^31."""
        stem = divisor.name if isinstance(divisor, Symbol | Named) else self._hints[divisor]
        is_small = high(numerator) * high(divisor) < 1 << 31
        shift = 0 if is_small else log2(divisor)
        magic = ceil_div(power_of_two(shift + 31), maximum(divisor, 1))
        operands = [self(numerator)]
        for value, role in ((magic, "magic"), (shift, "shift")):
            operands.append(
                str(value)
                if isinstance(value, int)
                else self._arguments.scalar(value, "uint", f"{stem}_{role}")
            )
        return f"{self._need(helper)}({', '.join([*operands, *more])})"


def _closes_at_end(text: str) -> bool:
    depth = 0
    for at, character in enumerate(text):
        depth += (character == "(") - (character == ")")
        if depth == 0:
            return at == len(text) - 1
    return False
