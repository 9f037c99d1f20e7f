from pathlib import Path

import pytest

from embedded.rig import CHIPS, RigError, build


@pytest.mark.parametrize("chip", CHIPS, ids=lambda chip: chip.name)
def test_measures_known_costs(chip, tmp_path):
    firmware = build(chip, [Path(__file__).parent / "programs/known_costs.c"], tmp_path)
    report = firmware.run(status=3)
    assert report.integer("hundred") == 100
    assert 20_000_000 <= report.integer("twenty million") <= 20_000_050
    assert 1000 <= report.integer("stack") <= 1024
    assert report.integer("allocations") == 2
    assert 504 <= report.integer("heap") <= 520
    assert report.floats("values") == [1.5, -3]
    assert firmware.symbols()["main"] > 200
    with pytest.raises(RigError, match="status 3"):
        firmware.run()
