import itertools
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

import xlverify
from xlverify.api.process import tune_for_many_cells
from xlverify.cli import main

# The first seed of each batch of 40. More seeds find rarer faults: XLVERIFY_SWEEP=2000 pytest
SWEEP = range(0, int(os.environ.get("XLVERIFY_SWEEP", 80)), 40)
SHARED = Path(__file__).resolve().parents[2] / "shared"

tune_for_many_cells()
settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of outside test data."""
    if not (SHARED / "data").is_dir():
        pytest.skip("the outside test data in ../shared is absent")
    return SHARED / "data"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"A skipped test is a failure in CI: {report.longrepr}"
    return report


@pytest.fixture(params=["ironcalc", "libreoffice", "gnumeric"])
def engine(request):
    return require_engine(request.param)


@pytest.fixture
def all_engines():
    return [require_engine(name) for name in ("ironcalc", "libreoffice", "gnumeric")]


def require_engine(name):
    program = {"libreoffice": "soffice", "gnumeric": "ssconvert"}.get(name)
    if program and not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    return name


@pytest.fixture
def quick(monkeypatch, tmp_path):
    """The public API with every check on, but no reports, whose plots take most of the time."""
    for module in ("building", "verifying"):
        monkeypatch.setattr(f"xlverify.api.{module}.write_reports", lambda verification, *_: verification)
    folders = (tmp_path / f"out{number}" for number in itertools.count())
    return SimpleNamespace(
        build=lambda *args, **options: xlverify.build(*args, out=next(folders), **options),
        verify=lambda *args, **options: xlverify.verify(*args, out=next(folders), **options),
    )


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """Run the command line in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        code = main([str(argument) for argument in arguments])
        out, err = capfd.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return run
