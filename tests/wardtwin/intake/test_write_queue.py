"""Commands that a running twin carries out."""

from tests.support import rig

STAYS = "id,admitted,discharged,unit\n1,2024-03-01,2024-03-03,east\n2,2024-03-02,,east\n"
SITE = """
wards.east.beds = 9

[waitlist]
unit = "west"
pools.all.beds = 4
classes.routine = { pool = "all", arrivals_per_day = 1, stay = { mean_days = 3, sd_days = 1 } }
"""


def test_a_refused_import_leaves_the_site_as_it_was(tmp_path, mosquitto):
    stays, listings, site = (tmp_path / name for name in ("stays.csv", "list.csv", "site.toml"))
    stays.write_text(STAYS)
    listings.write_text("id,joined,class\n7,2024-03-02,urgent\n")
    site.write_text(SITE)
    data = ("--data", tmp_path / "data")

    def sites():
        events = rig.messages(data[1])
        return [event["data"]["site"] for event in events if event["type"] == "site.configured"]

    rig.wardtwin("import", "stays", stays, *data)
    with rig.Service("serve", "twin", *data, "--broker", mosquitto, "--port", 0) as twin:
        twin.says("Ctrl-C")
        before = sites()
        done = rig.wardtwin("import", "waitlist", listings, "--site", site, *data, status=2)
        assert "urgent" in done.stderr
        assert sites() == before
        rig.wardtwin("import", "stays", stays, "--site", site, *data)
        assert sites()[-1]["wards"]["east"]["beds"] == 9
