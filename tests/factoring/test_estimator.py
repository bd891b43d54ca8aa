import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from erspud import ERSpUD, relative_error, sample


@parametrize_with_checks([ERSpUD(threads=1)])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")  # their data is not sparse
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_atoms_and_the_codes_of_new_samples_are_exact(container):
    A, X, Y = sample(12, 0.2, 500, m=8)
    model = ERSpUD(offset=True, threads=1).fit(container(Y.T[:400] + 2))
    codes = model.transform(container(Y.T[400:] + 2))
    assert (model.status_, model.n_components_) == ("exact", 8)
    assert relative_error(model.components_.T, A) < 1e-10
    assert relative_error(codes, X.T[400:]) < 1e-10
    np.testing.assert_allclose(model.inverse_transform(codes), Y.T[400:] + 2, atol=1e-10)


def test_a_pipeline_exposes_the_atom_that_decides_the_class():
    _, X, Y = sample(10, 0.3, 600)
    labels = X[3] != 0
    tree = DecisionTreeClassifier(max_depth=2, random_state=0)
    assert tree.fit(Y.T[:400], labels[:400]).score(Y.T[400:], labels[400:]) < 0.9
    pipeline = make_pipeline(ERSpUD(threads=1), tree).fit(Y.T[:400], labels[:400])
    assert pipeline.score(Y.T[400:], labels[400:]) > 0.97


def test_dense_data_warns():
    with pytest.warns(ConvergenceWarning, match="no sparse dictionary"):
        model = ERSpUD(threads=1).fit(np.random.default_rng(0).normal(size=(200, 4)))
    assert model.status_ == "failed"
