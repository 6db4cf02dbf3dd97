from xlverify.cli import run

run()
