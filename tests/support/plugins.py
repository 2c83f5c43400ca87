"""Third-party policies for tests."""


def install(folder, entry_points):
    """Make a folder on the import path look as if pip had put a package there."""
    info = folder / "plugin-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: plugin\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "".join(
            f"[{group}]\n" + "".join(f"{name} = {path}\n" for name, path in points.items())
            for group, points in entry_points.items()
        )
    )
