"""The version of the program, and of the workbooks and assignments that it writes."""

VERSION = "0.1.0"
FORMAT_VERSION = 2
