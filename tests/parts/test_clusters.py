from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from hemjax import InputError
from hemjax.data.architecture import GraphArchitecture
from hemjax.data.problem import binary_problem
from hemjax.parts.order.clusters import COLUMNS, ROWS, cluster_labels, expand, read_groups


@pytest.mark.parametrize("split", ["blocks", "names", "structure", "hypergraph"])
@pytest.mark.parametrize("count", [1, 3, 20, 300])
def test_labels_have_no_gap_and_stay_within_the_count(placement, split, count):
    for side in (COLUMNS, ROWS):
        labels = cluster_labels(placement, side, GraphArchitecture(split=split, clusters=count))
        assert len(labels) == placement.matrix.shape[1 - side]
        assert min(count, len(labels)) / 2 <= len(set(labels)) == labels.max() + 1 <= count


@pytest.mark.parametrize("split", ["names", "structure"])
def test_no_cluster_mixes_placements_with_deficits(placement, split):
    labels = cluster_labels(placement, COLUMNS, GraphArchitecture(split=split))
    assert not set(labels[:1050]) & set(labels[1050:])


def test_partitioning_finds_shuffled_blocks():
    order = np.random.default_rng(0).permutation(40)
    problem = binary_problem(np.ones(40), sparse.block_diag([sparse.csr_array(np.ones((5, 10)))] * 4).tocsr()[:, order])
    labels = cluster_labels(problem, COLUMNS, GraphArchitecture(split="hypergraph", clusters=4))
    assert len(set(zip(labels, order // 10, strict=True))) == len(set(labels)) == 4


def test_inside_a_cluster_the_order_stays():
    assert expand(np.array([0, 1, 0, 2, 1]), np.array([2, 0, 1])).tolist() == [3, 0, 2, 1, 4]


def test_an_experts_file_as_a_spreadsheet_saves_it(placement, tmp_path):
    path = tmp_path / "groups.csv"
    path.write_bytes(b'\xef\xbb\xbf# mine\r\n"x[1,*]", first,\r\n\r\n,,\r\nx*,other\r\n"x[1,2]",other\r\n')
    named = replace(placement, column_names=["x[1,1]", "x[1,2]", "x[2,1]"] + ["y"] * 1080)
    labels = cluster_labels(named, COLUMNS, GraphArchitecture(split="file", groups=read_groups(path)))
    assert labels[:4].tolist() == [0, 1, 1, 2]
    path.write_text("x[1,*];first\n")
    assert read_groups(path) == (("x[1,*]", "first"),)
    path.write_text("x first\n")
    with pytest.raises(InputError, match="line 1 must hold"):
        read_groups(path)
