import numpy as np
import pytest
from numpy.testing import assert_array_equal
from truth import assert_same_path, regression

from dantzig_path import dantzig_path

SHAPES = [(9, 14), (14, 9)]


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "convert",
    [
        lambda a: a.tolist(),
        lambda a: a.astype(np.int8),
        lambda a: a.astype(np.float32),
        lambda a: a.astype(np.float16),
        lambda a: a.astype(np.longdouble),
        lambda a: a.astype(">f8"),
        lambda a: a.astype(object),
        lambda a: a.reshape(len(a), -1),
        lambda a: a[::-1].copy()[::-1],
        lambda a: a.repeat(2, axis=-1)[..., ::2],
        np.asfortranarray,
        np.ma.asarray,
        read_only,
    ],
)
def test_any_real_array(convert, shape):
    X, y = (np.round(5 * a) for a in regression(*shape))
    assert_same_path(dantzig_path(convert(X), convert(y)), dantzig_path(X, y), 1e-12)


@pytest.mark.parametrize("shape", SHAPES)
def test_booleans(shape):
    X, y = (a > 1 for a in regression(*shape))
    assert_same_path(dantzig_path(X, y), dantzig_path(X * 1.0, y * 1.0))


@pytest.mark.parametrize("shape", SHAPES)
def test_inputs_are_neither_changed_nor_kept(shape):
    arrays = *regression(*shape), np.arange(shape[0]) * 1.0, np.arange(shape[1]) * 1.0
    X, y, weights, factor = (array.copy() for array in arrays)
    path = dantzig_path(X, y, sample_weight=weights, penalty_factor=factor)
    for after, before in zip((X, y, weights, factor), arrays, strict=True):
        assert_array_equal(after, before)
        after[:] = 1
    assert path.certify(*arrays[:2]).ok


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "-inf")])
def test_values_that_are_not_finite_are_located(shape, fit_intercept, value, word):
    X, y = regression(*shape)
    bad_X, bad_y = X.copy(), y.copy()
    bad_X[5, 3] = bad_y[2] = value
    with pytest.raises(ValueError, match=f"X contains {word}.* row 5, column 3"):
        dantzig_path(bad_X, y, fit_intercept=fit_intercept)
    with pytest.raises(ValueError, match=f"y contains {word}.* row 2"):
        dantzig_path(X, bad_y, fit_intercept=fit_intercept)
    with pytest.raises(ValueError, match="row 5, column 3"):
        dantzig_path(X, y).predict(bad_X, 0)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("scale", [1e-200, 1e-120, 1e120, 1e200])
def test_sizes_past_the_limits_are_refused(shape, fit_intercept, scale):
    X, y = regression(*shape)
    with pytest.raises(ValueError, match="norm of y"):
        dantzig_path(X, y * scale, fit_intercept=fit_intercept)
    X[:, 4] *= scale
    with pytest.raises(ValueError, match="norm of column 4 of X"):
        dantzig_path(X, y, fit_intercept=fit_intercept)


EYE = np.eye(2)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"X": [1, 2]}, ValueError, "two dimensions"),
        ({"X": np.empty((0, 2))}, ValueError, "empty"),
        ({"X": np.empty((2, 0))}, ValueError, "empty"),
        ({"X": [[1, 2], [3]]}, ValueError, "rectangular"),
        ({"X": EYE * 1j}, ValueError, "Complex"),
        ({"X": [["a", "b"], ["c", "d"]]}, TypeError, "real numbers"),
        ({"X": [[1, None], [2, 3]]}, TypeError, "None"),
        ({"X": np.ma.masked_equal(EYE, 0)}, ValueError, "missing"),
        ({"X": np.broadcast_to(1.0, (2, 2**31))}, ValueError, "limit"),
        ({"y": [1, 2, 3]}, ValueError, "each of the 2 rows"),
        ({"y": np.ones((3, 2))}, ValueError, r"column per response, but has shape \(3, 2\)"),
        ({"y": np.ones((2, 0))}, ValueError, r"shape \(2, 0\)"),
        ({"y": np.ones((2, 2, 1))}, ValueError, r"shape \(2, 2, 1\)"),
        ({"y": [[1, 2], [3, np.nan]]}, ValueError, "y contains NaN .* at row 1, column 1"),
        ({"y": [[1, 2e200], [3, 0]]}, ValueError, "norm of column 1 of y"),
        ({"y": [1j, 2]}, ValueError, "Complex"),
        ({"variant": "lasso"}, ValueError, "variant must be one of"),
        ({"fit_intercept": "no"}, TypeError, "fit_intercept"),
        ({"r_min": -1}, ValueError, "r_min"),
        ({"r_min": np.nan}, ValueError, "r_min"),
        ({"r_min_ratio": 1.5}, ValueError, "r_min_ratio"),
        ({"max_features": 2.5}, TypeError, "max_features"),
        ({"max_features": 1, "penalty_factor": [0, 0]}, ValueError, "counts the 2 features"),
        ({"max_knots": 0}, ValueError, "max_knots"),
        ({"progress": "yes"}, ValueError, "progress"),
        ({"sample_weight": [1, -1]}, ValueError, "negative at row 1"),
        ({"sample_weight": [0, 0]}, ValueError, "zero for every row"),
        ({"sample_weight": [1, np.inf]}, ValueError, "sample_weight contains inf"),
        ({"penalty_factor": [1]}, ValueError, "each of the 2 features"),
        ({"penalty_factor": [1, -1]}, ValueError, "column 1"),
        ({"penalty_factor": [np.nan, 1]}, ValueError, "column 0"),
    ],
)
def test_bad_input_names_its_cause(changes, error, message):
    with pytest.raises(error, match=message):
        dantzig_path(**{"X": EYE, "y": [1, 2]} | changes)
