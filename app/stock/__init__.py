"""From what the sources and orders say to the figure that each listing should show."""
