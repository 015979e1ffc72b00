"""Saved products of the authors are told from plain input."""

import pytest

from rra.base.tree import Hasher
from rra.codebase.products import Products
from rra.codebase.revision import Revision
from tests.support.studies import write

FETCH = "import requests\ndef get():\n    open('data/a.csv', 'wb').write(requests.get(URL).content)"


@pytest.mark.parametrize(
    ("path", "name", "code", "is_product"),
    [
        ("seeds.npz", "train.py", "import numpy as np\nnp.savez('seeds', a=1)", True),
        ("fold5.json", "a.py", "for i in x:\n    p = f'fold{i}.json'\n    open(p, 'w')", True),
        ("data/fit.bin", "a.py", "model.save_to('data/fit.bin')", True),
        ("exp/errors.csv", "exp/a.py", "frame.to_csv('errors.csv')", True),
        ("exp/errors.csv", "a.py", "import os\nf.to_csv(os.path.join(args.d, 'errors.csv'))", True),
        ("tables/t1.csv", "a.py", "frame.to_csv(f'tables/{name}.csv')", True),
        ("old.pkl", "a.py", "print 'Python 2'\ndump(x, open('old.pkl', 'wb'))", True),
        ("fit.rds", "fit.R", "saveRDS(fit, 'fit.rds')", True),
        ("sim/n10.csv", "sim.R", "write.csv(x, paste0('sim/n', n, '.csv'))", True),
        ("seed3.txt", "all.sh", "python train.py $s > seed$s.txt", True),
        ("results/table.csv", "a.py", "", True),
        ("results/best_config_gap_filling.json", "a.py", "", True),
        ("metrics.yaml", "a.py", "open('metrics.yaml', 'w')", True),
        ("model.pth", "a.py", "", True),
        ("test_predictions.json", "a.py", "", True),
        ("data/train.csv", "a.py", "frame.to_csv('data/clean.csv')", False),
        ("data/test.csv", "a.py", "frame.to_csv(f'{args.out}/test.csv')", False),
        ("data/test.csv", "a.py", "frame.to_csv('test.csv')", False),
        ("data/train.csv", "a.py", "frame.to_csv(f'{name}.csv')", False),
        ("data/a.csv", "a.py", FETCH, False),
        ("data/a.csv", "get.sh", "curl https://example.org/a.csv > data/a.csv", False),
        ("configs/a.yaml", "a.py", "open(f'{out}/a.yaml', 'w')", False),
        ("results/one/config.json", "a.py", "", False),
        ("tuning/reef.txt", "a.py", "open(f'tuning/{name}.txt', 'w')", False),
        ("survey_results.csv", "a.py", "", False),
        ("obs.csv", "fit.R", "x <- read.csv('obs.csv'); write.csv(x, 'fit.csv')", False),
        ("runs/one/obs.csv", "runs/one/a.py", "", False),
    ],
)
def test_a_product_or_plain_input(tmp_path, path, name, code, is_product):
    write(tmp_path, {path: "1", name: code})
    products = Products(Revision(tmp_path, Hasher().tree(tmp_path)))
    assert products.among([name, path]) == ([path] if is_product else [])
