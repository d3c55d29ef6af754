import math
import random
from contextlib import suppress

import pytest

from benchmarks import tutorials
from flowtell.base.errors import InputError
from flowtell.io.openfoam.dictionary import read_dictionary
from flowtell.io.openfoam.entries import UnevaluatedError, unit
from tests.io.openfoam.cases import needs_openfoam, settle

# In each of these, OpenFOAM takes nu for 0.01.
KNOWN = [
    "nu [cm^2 s^-1] 100;",
    "nu nu [0 2 -1 0 0] 0.01; // nu 1;",
    "water false;\n#if $water\nnu 1e-6;\n#else\nnu 0.01;\n#endif",
    "a 0;\n#if $a\n#if 1\nnu 1;\n#else\nnu 2;\n#endif\n#elif yes\nnu 0.01;\n#else\nnu 3;\n#endif",
    "fluid oil;\n#ifeq $fluid oil\nnu 0.01;\n#else\nnu 1e-6;\n#endif",
    "oil { nu 0.01; } nu 1e-6; $oil;",
    "oil { nu 1; } oil { rho 1; nu 0.01; } oil { rho 2; } nu $oil/nu;",
    "oil { nu 0.01; } water { nu 1e-6; } nu $:oil.nu;",
    "v 0.01; a { v 1; w $../v; } nu ${a/w};",
    "v 0.01; nu $v; v 1;",
    '"nu.*" 1; "(nu|mu)" 0.01;',
    'nu 0.01; "n." 1;',
    "nu 0.01;\n#default nu 1;",
    "#inputMode protect\nnu 0.01; nu 1;\n#inputMode merge",
    '"n." 0.01; nu 1;\n#remove nu',
    '#include "constants"\nnu $air;',
    'nu 0.01;\n#sinclude "absent"',
    "x #eval{ 1/2 }; div(phi,U) Gauss linear; nu 0.01;",
    'note "nu 1; // }"; nu 0.01; /* nu 1; */',
]
UNEVALUATED = [
    "nu #eval{ 1/100 };",
    'x #calc "1.0/100"; nu $x;',
    "nu $VISCOSITY;",
    'nu 1;\n#include "absent"',
    'nu 1;\n#includeEtc "caseDicts/fluid"',
    'nu 1;\n#sinclude "$HOME/fluid"',
    "nu 1; $fluid;",
    'nu 1;\n#codeStream { code #{ os << "nu 0.01;"; #}; }',
    "nu 1;\n#if #eval{ 1 > 0 }\nnu 0.01;\n#endif",
    "#ifeq $FOAM_EXECUTABLE icoFoam\nnu 1;\n#else\nnu 0.01;\n#endif",
    "a 1; b { c 2; } name a; nu ${${name}};",
    "nu [ft^2/s] 1;",
    "nu table ((0 1) (1 2));",
]


def entries(folder, text):
    settle(folder, "constants", "air 0.01;")
    settle(folder, "properties", text + "\n")
    return read_dictionary(folder / "properties", folder)


@pytest.mark.parametrize("text", [*KNOWN, "nu 1e-2 [m^2/s];", "nu 1e4 [cSt];"])
def test_a_value_is_openfoams(tmp_path, text):
    assert entries(tmp_path, text).number("nu") == pytest.approx(0.01)


@pytest.mark.parametrize("text", UNEVALUATED)
def test_a_value_behind_what_is_not_evaluated_is_never_guessed(tmp_path, text):
    with pytest.raises(UnevaluatedError):
        entries(tmp_path, text).number("nu")
    assert entries(tmp_path, f"{text}\nnu 0.01;").number("nu") == 0.01


def test_a_condition_that_is_not_known_hides_only_what_it_sets(tmp_path):
    found = entries(tmp_path, "nu 2;\n#if $UNSET\nrho 1;\n#endif")
    assert (found.number("nu"), found.number("mu")) == (2.0, None)


@pytest.mark.parametrize(
    ("text", "size", "powers"),
    [
        ("[rpm]", math.pi / 30, (0, 0, -1, 0)),
        ("[g/cm^3]", 1000, (1, -3, 0, 0)),
        ("[kg/m/s]", 1, (1, -1, -1, 0)),
        ("[Pa s]", 1, (1, -1, -1, 0)),
        ("[1/K]", 1, (0, 0, 0, -1)),
        ("[]", 1, (0, 0, 0, 0)),
    ],
)
def test_units(text, size, powers):
    assert unit(text) == (pytest.approx(size), (*powers, 0, 0, 0))


@pytest.mark.parametrize(
    "text",
    [
        '#include "properties"',
        "a 1 1;" + "a $a $a;" * 40,
        "a {b 1;}" + "a {x {$a;} y {$a;}}" * 40,
        "a {" * 5000,
    ],
    ids=["include", "words", "dictionaries", "depth"],
)
def test_what_never_ends_is_refused(tmp_path, text):
    with pytest.raises(InputError, match="damaged"):
        entries(tmp_path, text)


def test_any_jumble_is_parsed_or_refused(tmp_path):
    words, rng = " ".join(KNOWN + UNEVALUATED).replace("\n", " \n ").split(" "), random.Random(0)
    for _ in range(300):
        with suppress(InputError):
            nu = entries(tmp_path, " ".join(rng.choices(words, k=12))).number("nu")
            assert nu is None or isinstance(nu, float)


@needs_openfoam
def test_every_entry_agrees_with_foam_dictionary(tmp_path):
    for text in KNOWN:
        entries(tmp_path, text)
        counts, _ = tutorials.compare_dictionary(tmp_path / "properties", tmp_path)
        assert set(counts) - {"not evaluated"} == {"agree"}, text
