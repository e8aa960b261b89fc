"""Prints seeded random expressions, each followed by a line with what Python makes of it."""

import ast
import math
import random
import warnings

ATOMS = [*"0 1 2 3 7 16 255 0.5 2.0 1e3 0.1 True False a b c 0x1F 1_000".split(), "(-3)", "'ab'"]
BINARY = [*"+ - * / // % & | ^ < <= == != > >= and or".split()]
FORMS = [
    *["({})", "-{}", "~{}", "(not {})", "({} if {} else {})", "({}) ** 2", "2 ** -({} % 5)"],
    *["({} << 3)", "({} >> 1)", "{} < {} <= {}", "min({}, {})", "max([{}, {}])", "abs({})"],
    *[
        "int({})",
        "float({})",
        "round({})",
        "bool({})",
        "str({})",
        "math.floor({})",
        "math.ceil({})",
    ],
    *["({} in [{}, {}])", "({} not in range(4))", "[{}, {}][{} % 2]", "len([{}] * 3 + [{}])"],
    *["sum([i * {} for i in range(1, 9, 3) if i != {}])", "list(range({} % 7, -2, -2))"],
    *["any([{}, {}])", "all([{}, {}])", "math.sqrt({})", "math.log2({})"],
    *["list(tuple([{}, {}]))", "sorted([{}, {}, 1])", "sorted([{}, 4], reverse={} > 1)"],
    *[
        "list(reversed([{}, {}]))",
        "len(set([int({}), int({}), 1]))",
        "(float({}) in {{1, 2, 0.5}})",
    ],
    *["[1, 2, 3, 4][{}:{}]", "[1, 2, 3, 4][{}::{}]", "'abcd'[:{}:-1]", "list(map(int, [{}, {}]))"],
    *["list(map(lambda x: x + {}, [1, {}]))", "list(filter(lambda x: x > {}, range(4)))"],
]
NAMES = {"a": 12, "b": -5, "c": 2.5, "math": math}
generator = random.Random(1)


def expression(depth: int) -> str:
    if depth == 0:
        return generator.choice(ATOMS)
    binary = f"{{}} {generator.choice(BINARY)} {{}}"
    form = generator.choice(FORMS) if generator.random() < 0.5 else binary
    return form.format(*(expression(generator.randrange(depth)) for _ in range(form.count("{}"))))


def is_in_scope(text: str) -> bool:
    """Integers have 64 bits, text is short, and % does not format."""
    for node in ast.walk(ast.parse(text, mode="eval")):
        if isinstance(node, ast.expr):
            try:
                value = eval(ast.unparse(node), NAMES)
            except Exception:
                continue
            if isinstance(value, int) and abs(value) >= 2**63:
                return False
            if isinstance(value, str | list) and len(value) > 1000:
                return False
    return True


warnings.simplefilter("ignore")
for _ in range(6000):
    text = expression(3)
    try:
        answer = repr(eval(text, NAMES))
    except Exception:
        answer = "error"
    if is_in_scope(text):
        print(text, answer, sep="\n")
