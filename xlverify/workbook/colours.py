"""The colours of charts and plots."""

# From Okabe and Ito's palette, which readers with any colour vision can tell apart.
DATA_COLOUR, MARK_COLOUR = "#0072B2", "#222222"
COLOURS = ("#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#777777", "#0072B2")
