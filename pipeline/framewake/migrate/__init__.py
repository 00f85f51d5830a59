"""The only code that knows the formats of earlier releases.

A workspace is upgraded on disk, once. A store or a run that is opened by its path is upgraded in memory.
"""
