import pytest

from rakelight.limits import headroom_in_cgroups


@pytest.mark.parametrize(
    ("membership", "root", "limit_file", "taken", "unlimited"),
    [
        ("0::/jobs/7/step", ".", "memory.max", "anon", "max"),
        ("5:cpu:/\n4:memory:/jobs/7/step", "memory", "memory.limit_in_bytes", "total_rss", 2**63),
    ],
)
def test_the_limit_of_a_group_above_counts(tmp_path, membership, root, limit_file, taken, unlimited):
    (tmp_path / "cgroup").write_text(membership)
    for group, limit, used in ("jobs", 9000, 2000), ("jobs/7", 1000, 300), ("jobs/7/step", unlimited, 100):
        (folder := tmp_path / root / group).mkdir(parents=True)
        (folder / limit_file).write_text(f"{limit}\n")
        (folder / "memory.stat").write_text(f"cache 5000\n{taken} {used}\n")
    assert min(headroom_in_cgroups(tmp_path / "cgroup", tmp_path)) == 700
