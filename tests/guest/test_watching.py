"""`estimate --unit` under a real systemd: an ordinary user, in the image, watches a service of root's."""

import json

import pytest

from guest.steps import MITPACK


@pytest.mark.reboots
def test_a_user_watches_an_instance_of_roots_service(planned):
    work = "while :; do dd if=/dev/zero of=/dev/null bs=1M count=500; done"
    planned.run(f"systemd-run --unit=copier@first sh -c '{work}'")
    found = json.loads(planned.run(f"{MITPACK} estimate --unit copier --for 10s --json", user="alice"))
    (row,) = found["estimates"]
    assert (found["by"], row["name"]) == ("service", "copier")
    assert row["system_share_pct"] > 50
