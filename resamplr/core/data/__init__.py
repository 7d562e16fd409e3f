"""Users' frames, read into columns and levels, and the frames that they get back."""
