"""Expressions as infix text: the readable form here, and the base of the C printers."""

from .nodes import Expr, Int, Named, Op, Sum, Symbol, Var, from_terms, high, terms
from .radix import joined

CHOICE, OR, AND, COMPARISON, ADDITIVE, MULTIPLICATIVE, PRIMARY = range(7)

Printed = tuple[str, int]


def sides(x: Int) -> tuple[Int, Int]:
    """`x` as `left - right`, with no negative coefficient on either side."""
    items = terms(x).items()
    return from_terms(t for t in items if t[1] > 0), from_terms((m, -c) for m, c in items if c < 0)


class Printer:
    """Prints with as few parentheses as precedence allows."""

    def __call__(self, x: Int, level: int = CHOICE) -> str:
        text, own_level = self.node(x)
        return text if own_level >= level else f"({text})"

    def node(self, x: Int) -> Printed:
        if isinstance(x, Symbol | Var | Named):
            return x.name, PRIMARY
        if isinstance(x, Sum):
            return self.sum(self.products(x))
        if isinstance(x, Op):
            return self.operator(x)
        return str(x), PRIMARY if high(x) >= 0 else ADDITIVE

    def products(self, x: Sum) -> list[tuple[tuple[Expr, ...], int]]:
        """The terms in reading order: positive before negative, large strides first."""
        return sorted(x.terms.items(), key=lambda t: (t[1] < 0, not t[0], -len(t[0]), -abs(t[1])))

    def sum(self, products: list[tuple[tuple[Expr, ...], int]]) -> Printed:
        text = ""
        for atoms, coefficient in products:
            factors: list[Int] = [*sorted(atoms, key=lambda atom: not atom.variables)]
            if abs(coefficient) != 1 or not atoms:
                factors.append(abs(coefficient))
            first = self(factors[0], MULTIPLICATIVE if text or coefficient > 0 else PRIMARY)
            term = " * ".join([first, *(self(factor, PRIMARY) for factor in factors[1:])])
            sign = "-" if coefficient < 0 else "+"
            text = f"{text} {sign} {term}" if text else sign.strip("+") + term
        return text, MULTIPLICATIVE if len(products) == 1 and products[0][1] > 0 else ADDITIVE

    def operator(self, x: Op) -> Printed:
        match x.kind:
            case "group":
                return self.node(x.args[0])
            case "digits":
                return self.node(joined(x.args))
            case "div" | "mod":
                return self.division(x)
            case "nonnegative":
                return self.inequality(x.args[0])
            case "zero" | "nonzero":
                return self.compare("==" if x.kind == "zero" else "!=", *sides(x.args[0]))
            case "and":
                return " && ".join(self(arg, COMPARISON) for arg in x.args), AND
            case "or":
                return " || ".join(self(arg, COMPARISON) for arg in x.args), OR
            case "select":
                condition, a, b = (self(arg, OR) for arg in x.args)
                return f"{condition} ? {a} : {b}", CHOICE
        return self.call(x)

    def call(self, x: Op) -> Printed:
        return f"{x.kind}({', '.join(map(self, x.args))})", PRIMARY

    def division(self, x: Op) -> Printed:
        return self.binary("//" if x.kind == "div" else "%", *x.args)

    def binary(self, sign: str, a: Int, b: Int) -> Printed:
        return f"{self(a, MULTIPLICATIVE)} {sign} {self(b, PRIMARY)}", MULTIPLICATIVE

    def inequality(self, x: Int) -> Printed:
        left, right = sides(x)
        moving = [side for side in (left, right) if isinstance(side, Expr) and side.variables]
        if isinstance(left, int) or moving == [right]:
            larger, smaller = sides(x + 1)
            return self.compare("<", smaller, larger)
        return self.compare(">=", left, right)

    def compare(self, sign: str, a: Int, b: Int) -> Printed:
        return f"{self(a, ADDITIVE)} {sign} {self(b, ADDITIVE)}", COMPARISON


def formula(x: Int) -> str:
    """`x` for people to read. A very long one is summed up in words."""
    return "(a long formula)" if isinstance(x, Expr) and x.size > 200 else Printer()(x)
