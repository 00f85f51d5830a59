"""The HTTP servers. They hold no logic of their own: that is in framewake.api."""
