"""Series -> chart data, and the Vega-Lite specs that draw it."""
