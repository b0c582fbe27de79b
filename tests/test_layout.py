from collections import Counter
from pathlib import Path

import hemjax


def test_no_folder_has_more_modules_than_fit_in_a_glance():
    modules = (path for path in Path(hemjax.__file__).parent.rglob("*.py") if path.name != "__init__.py")
    assert [folder for folder, count in Counter(path.parent for path in modules).items() if count > 14] == []
