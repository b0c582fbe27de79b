"""Files as other tools write them, and as people mistype them: the right value, or a refusal with the cause."""

import pytest

import hemjax
from hemjax.solvers.files.model_file import read_file

GUROBI = "\\ LP format - for model browsing. Use MPS format to capture full model detail.\n"
INTEGER = " M 'MARKER' 'INTORG'\n x obj -1 r 1\n M 'MARKER' 'INTEND'"


def lp(objective="x", rows="c: x <= 7.5", rest=""):
    return "a.lp", f"Maximize\n obj: {objective}\nSubject To\n {rows}\n{rest}\nEnd\n"


def gurobi(*parts):
    return "a.lp", GUROBI + lp(*parts)[1]


def mps(bounds="", columns=" x obj -1 r 1", rhs=" b r 7.5", rows=" L r", rest=""):
    return "a.mps", f"NAME\nROWS\n N obj\n{rows}\nCOLUMNS\n{columns}\nRHS\n{rhs}\nBOUNDS\n{bounds}\n{rest}\nENDATA\n"


def saved(file, folder):
    (folder / file[0]).write_bytes(file[1].encode("latin-1"))
    return folder / file[0]


LINEAR = {
    "user cuts after lazy rows": (lp("x + y", "x <= 1", "Lazy Constraints\n y <= 2\nuser cuts\n x + y <= 3"), 3),
    "a lazy row that starts with a number": (lp(rest="Lazy Constraints\n 3 x <= 6"), 2),
    "nested brackets": (lp("x[a[0]][-1]+2y[1,2]", "c[0]: x[a[0]][-1]+y[1,2]<=3"), 6),
    "operators in Gurobi's names": (gurobi("3 a-b + 2x", "c-1: a-b + 2 2x <= 4", "Bounds\n a-b <= 1"), 4.5),
    **{
        f"a column named {name}": (lp(f"2 {name} + y", f"c: {name} + y <= 2.5", f"Generals\n y {name}"), 4)
        for name in ("min", "Maximum", "st", "bin", "gen", "int", "end", "bounds", "semi", "sos", "scenario", "pwl")
    },
    "a row named like a section": (lp(rows="bounds: x <= 2\n end: x <= 3"), 2),
    "a name alone on a line of a list": (lp("x + bin", "x + bin <= 2.5", "Generals\nbin\nx"), 2),
    "one line": (("a.lp", "max x + y st c: x <= 1.5 d: -y >= -2 bounds y <= 1 general x end"), 2),
    "a colon after the sense": (("a.lp", "Maximize:\n x\nSubject To\n x <= 2\nEnd"), 2),
    "an unused integer": (lp(rest="Bounds\n -2 <= x <= 4.5\nGeneral\n unused x\nBinary\n idle[0]"), 4),
    "declaring keeps bounds": (lp("- x", rest="Bounds\n x >= -2\nGeneral\n unused x"), 2),
    "GLPK's constant": (lp("x\n\\* constant term = -2.5 *\\"), 5),
    "a leading constant": (lp("-5 + 2 x"), 10),
    "a constant at the end of the file": (("a.lp", "max\n 5 - x + 0 y"), 5),
    "JuMP's two-sided row": (lp("x - y", "c: -1.0 <= 1.0 x <= 2.0\n d: 0.5 <= 1.0 y <= 3.0"), 1.5),
    "bounds on two lines": (lp(rest="Bounds\n x >= 1\n 3 >= x\n x <= 3"), 3),
    "a binary with wider bounds": (lp(rest="Bounds\n x <= 5\nBinary\n x"), 1),
    "rounding noise": (lp("x - y", "c: x + 1e-17 y <= 2"), 2),
    "a tiny term of a bounded column": (lp("x + y", "c: x + 1e-10 y <= 2", "Bounds\n y <= 1"), 3),
    "Latin-1 in a comment": (lp(rest="\\ Köln"), 7.5),
    "upper then minus infinity": (mps(" UP b x 1\n MI b x", INTEGER), -1),
    "binary then lower": (mps(" BV b x\n LO b x 0"), -1),
    "binary then fixed": (mps(" BV b x\n FX b x 0"), 0),
    "a negative upper bound with a lower one": (mps(" UP b x -2\n LO b x -5"), 2),
    "no set names": (mps(" UP x 2.5e0\n LO x -1", rhs=" r 7.5"), -2.5),
    "a binary with a number and no set name": (mps(" BV           x         1"), -1),
    "semi-integer with no lower bound": (mps(" SI b x 9"), -7),
    "short lines": (("a.mps", "NAME\nROWS\n N o\n L r\nCOLUMNS\n x o -1\n x r 1\nRHS\n b r 2\nENDATA\n"), -2),
    "a row named $a": (mps("", " x obj -1 $a 1", " b $a 2", " L $a"), -2),
    "GLPK's empty column": (mps(columns=" x obj -1 r 1\n y r 0 $ empty column"), -7.5),
    "user cuts": (mps(rows=" L r\nUSERCUTS\n L u", columns=" x obj -1 r 1\n x u 1", rhs=" b r 3 u 3"), -3),
    "spaces in fixed format": (
        mps(
            " UP BND       my x      2",
            "    my x      obj       -1             my r      1",
            "    RHS       my r      7.5            $ a comment",
            " L  my r",
        ),
        -2,
    ),
}


@pytest.mark.parametrize("solver", ["scip", "highs"])
@pytest.mark.parametrize("habit", LINEAR)
def test_a_linear_model_gives_its_value(habit, solver, tmp_path, capfd):
    file, value = LINEAR[habit]
    assert hemjax.solve(saved(file, tmp_path), solver=solver).objective == pytest.approx(value)
    assert capfd.readouterr() == ("", "")


SPECIAL = {
    "SOS1": (lp("x[0] + 2 x[1]", "x[0] + x[1] <= 3", "Bounds\n x[1] <= 2\nSOS\n s: S1 :: x[0]:1 x[1]:2"), 4),
    "SOS2": (
        lp("min + y + z", "min + y + z <= 9", "Bounds\n min <= 2\n y <= 1\n z <= 2\nSOS\n S2 :: min:1 y:2 z:3"),
        3,
    ),
    "indicator": (lp("x[0] + 2 b[0]", "x[0] <= 5\n i: b[0] = 1 -> x[0] <= 4", "Binaries\n b[0]"), 6),
    "quadratic": (lp("x[0]", "q: [ x[0] ^2 ] <= 9"), 3),
    "semi-continuous": (mps(" SC b x 20\n LO b x 8"), 0),
}


@pytest.mark.parametrize("construct", SPECIAL)
def test_a_special_construct_is_solved_by_scip_and_named_to_others(construct, tmp_path):
    file, value = SPECIAL[construct]
    path = saved(file, tmp_path)
    assert hemjax.solve(path).objective == pytest.approx(value, abs=1e-5)
    with pytest.raises(hemjax.InputError, match=f"HiGHS cannot take its {construct} constraints"):
        read_file(path).problem("HiGHS")


REFUSED = [
    (lp(rest="General Constraints\n g: x = MAX ( y , 1 )"), "general constraints"),
    (lp("__pwl(x)", rest="PWLObj\n x: (0, 0) (1, 2)"), "piecewise-linear"),
    (lp(rest="Scenario 0\nBounds\n x <= 3"), "scenarios"),
    (("a.lp", "Maximize multi-objectives\n a: Priority=0\n x\nSubject To\n x <= 1\nEnd"), "several objectives"),
    (lp("x\nMinimize\n y"), "several objectives"),
    (("a.lp", "/* plan */\nmax: 3x + 2y;\nc: x + y <= 4;\nint x;\n"), "lp_solve"),
    (("a.lp", "max: 3x;\nc: x <= 4;\n"), "lp_solve"),
    (lp(rows="c: x <= NaN"), "line 4 .*not a number"),
    (lp(rest="Bounds\n x <= nan"), "line 6 .*not a number"),
    (lp(rest="Bounds\n x <= None"), "line 6 should be a bound"),
    (lp(rest="Bounds\n x <= 5,5"), "line 6 should be a bound"),
    (lp(rest="Bounds\n x <= 9\nGenerls\n x"), "line 7 should be a bound"),
    (lp(rows="x <= 10 - 2\n y <= 1"), "line 4 should end with one number"),
    (lp(rows="x <= 3 y\n - x <= 1"), "line 4 should end with one number"),
    (lp("x + inf"), "infinite constant"),
    (lp(rest="Bounds:\n x >= -1"), "line 5 may start a section or name a row"),
    (("a.lp", "max(x)\nst\n x <= 1\nend"), "must follow Minimize or Maximize"),
    (lp(rows="c: x\xc2\xa0 <= 1"), "line 4 .* in place of a plain space"),
    (lp("x + y", rest="SOS\n s: S1:: x:1 y:2\n:"), "line 7 should be a set"),
    (lp("x + y", "x + y <= 1.5", "General\n x, y"), "'x,'"),
    (lp(rest="Bounds\n x free\n x >= 0"), "column x is given twice"),
    (lp("x + bin", rest="general\nbin\nx"), "line 6 may start a section or name a column"),
    (gurobi("a-b + a", "c: a + b <= 1"), "a-b, which is one name to Gurobi"),
    (lp(rows="c: 1e-10 x + y <= 1"), "column x has the coefficient 1e-10"),
    (lp("0.0000000002 x", "y <= 1", "Bounds\n x <= 1e12"), "column x has the coefficient 2e-10"),
    (lp("x" * 70_000), "a name is longer than"),
    (lp("Köln"), "line 2 is not UTF-8"),
    (mps(rest="GENCONS\n MAX g\n x"), "general constraints"),
    (mps(rest="PWLOBJ\n x 0 0"), "piecewise-linear"),
    (mps(rest="SCENARIOS 2\n NAME 0"), "scenarios"),
    (mps(rows=" N second 0 1 1e-06 0\n L r"), "several objectives"),
    (mps(rest="CSECTION cone 0 QUAD\n x"), "not supported: CSECTION"),
    (mps(rows=" L r\n N"), "line 5 should be a row"),
    (mps(columns=" x obj -1 r"), "line 6 should be"),
    (mps(columns=" x obj -1 r 1_000"), "line 6 should be"),
    (mps(columns=" S1 'MARKER' 'SOSORG'\n x obj -1 r 1"), "line 6 should be"),
    (mps(columns=" x obj -1 r 1e-12", bounds=" UP b x 1e15"), "column x has the coefficient 1e-12"),
    (mps(columns=" x obj -1 r 1\n x obj -2"), "row obj of column x is given twice"),
    (mps(" UP b x nan"), "line 10 should be a bound"),
    (mps(" UP b x"), "UP b x lacks its number"),
    (mps(" UP b x -2"), "column x has a negative upper bound"),
    (mps(" UP b x 2\n UP b x 3"), "upper bound of column x is given twice"),
    (mps(" BV b x\n UP b x 3"), "binary column x"),
    (mps(" UP one x 2\n LO two x 1"), "sets one and two"),
    (mps(" LO b x -1\n SC b x 2"), "semi-continuous column x"),
    (mps(rhs=" b r 1\n b r 2"), "right-hand side of row r is given twice"),
    (mps(rhs=" b r 1\nRANGES\n g r None"), "line 10 should be"),
    (mps(rest="SOS\n S1 s\n x 1\n typo 2"), "typo"),
]


@pytest.mark.parametrize(("file", "cause"), REFUSED, ids=[cause for _, cause in REFUSED])
def test_an_unclear_file_is_refused_with_its_cause(file, cause, tmp_path, capfd):
    with pytest.raises(hemjax.InputError, match=f"{file[0]}: [^\n]*{cause}[^\n]*$"):
        read_file(saved(file, tmp_path))
    assert capfd.readouterr() == ("", "")
