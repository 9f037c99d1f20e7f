import os
import subprocess
import sys
from pathlib import Path

import pytest
from pages import ROOT


@pytest.fixture(scope="session", autouse=True)
def prefix(tmp_path_factory):
    """An installed copy, which every tool finds as it would in /usr/local."""
    folder = tmp_path_factory.mktemp("prefix")
    install = ["cmake", "--install", ROOT / "build/dev", "--prefix", folder]
    subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
    (library,) = {path.parent for path in folder.glob("lib*/**/libmoonlet.a")}
    with pytest.MonkeyPatch.context() as patch:
        for name, path in [
            ("PATH", Path(sys.executable).parent),
            ("PATH", folder / "bin"),
            ("CMAKE_PREFIX_PATH", folder),
            ("PKG_CONFIG_PATH", library / "pkgconfig"),
            ("CPATH", folder / "include"),
            ("LIBRARY_PATH", library),
            ("LD_LIBRARY_PATH", library),
        ]:
            patch.setenv(name, str(path), prepend=os.pathsep)
        yield folder
