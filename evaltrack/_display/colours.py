"""The colours of the figures and the page."""

INK = "#1f2933"
MUTED = "#5f6b77"
GRID = "#e6e9ec"
BASELINE = "#8a939c"
# For a model seen alone, and those past the palette: it is no other model's colour.
NEUTRAL = "#3e5468"
# Okabe and Ito's colour-blind-safe palette, without its yellow, and two of Paul Tol's.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#882255")
