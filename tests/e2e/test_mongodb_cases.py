"""Each case ends with MongoDB equal to SELECT, whichever way its rows got there."""

import pytest

from support.mirror import Mirror, assert_mirrored


@pytest.mark.cases()
def test_case_streamed_and_copied(case, db, mongodb, rowtap):
    mirror = Mirror(rowtap, db, mongodb)
    forward = mirror.follow()
    mirror.wait_for_delivery(forward)
    with case.loaded(db):
        # Stopping is quicker than waiting for a heartbeat, and cuts the case at a new place.
        forward.stop()
        mirror.catch_up()
        mirror.assert_equal()

        mongodb.clear()
        mirror.catch_up("--name", "copy")
        assert_mirrored(mongodb, db)
        assert mirror.verify().out == ""
