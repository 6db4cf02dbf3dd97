"""Check a workbook that xlverify did not write."""
