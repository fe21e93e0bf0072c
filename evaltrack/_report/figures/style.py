"""The measures that all figures share, in points."""

FONT_SIZE = 9.0
RULE = 0.8  # the width of an axis or a grid line
TICK_PAD = 5.0
TITLE_PAD = 6.0
X_LABEL_PAD = 22.0
Y_LABEL_PAD = 42.0
