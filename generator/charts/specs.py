"""The three kinds of chart, as Vega-Lite made by Altair.

A chart costs tens of milliseconds to build, so each kind is built once, with named data and fixed field names:
a metric's name as a field (`f1@0.5`) would silently draw nothing. Whoever draws one fills in the data sets and
the two domains, and may adjust the scales and axes of the first layer. Colours are the theme's CSS variables.
"""

from typing import Any

import altair as alt

_NUMBER = (
    "!datum.label ? '' : datum.value == 0 ? '0' : abs(datum.value) >= 1e7 || abs(datum.value) < 0.001"
    " ? replace(format(datum.value, '.3~e'), '+', '') : format(datum.value, ',.7~r')"
)
_LABELLED = alt.Color("label:N", title=None)
_PADDING = {"left": 56, "right": 28, "top": 20, "bottom": 40}


def chart_specs() -> dict[str, Any]:
    return {"curves": _finish(_curves()), "scatter": _finish(_scatter()), "parallel": _finish(_parallel())}


def _layer(name: str) -> alt.Chart:
    return alt.Chart(alt.NamedData(name), name=name)


def _axes(**shared: Any) -> dict[str, Any]:
    """The first layer's position, which carries the scales and axes of all."""
    x, y = (alt.Scale(domain=alt.ExprRef(f"{axis}Domain"), nice=False) for axis in "xy")
    x_axis = alt.Axis(title="step", labelExpr=_NUMBER, grid=False, tickCount=alt.ExprRef("max(2, ceil(width / 110))"))
    y_axis = alt.Axis(title=None, labelExpr=_NUMBER, domain=False, ticks=False, tickCount=5)
    return {"x": alt.X("x:Q", scale=x, axis=x_axis), "y": alt.Y("y:Q", scale=y, axis=y_axis), **shared}


def _own(field: str) -> dict[str, Any]:
    """A field whose values are used as they are."""
    return {"field": field, "type": "nominal", "scale": None}


def _labels(name: str) -> alt.Chart:
    align, dx, dy = (alt.ExprRef(f"datum.{field}") for field in ("align", "dx", "dy"))
    text = _layer(name).mark_text(align=align, dx=dx, dy=dy, fontSize=11, fontWeight=600)
    chart: alt.Chart = text.encode(x="x:Q", y="y:Q", text="text:N", fill=_own("colour"))
    return chart


def _curves() -> alt.LayerChart:
    series = {"color": _LABELLED, "detail": "key:N"}
    point = {"x": "x:Q", "y": "y:Q", "color": series["color"]}
    line: dict[str, Any] = {"clip": True, "invalid": "break-paths-show-domains", "strokeJoin": "round"}
    dash, width = alt.ExprRef("datum.dash"), alt.ExprRef("datum.width")
    return alt.LayerChart(
        layer=[
            _layer("raw").mark_line(strokeWidth=1, opacity=0.25, **line).encode(**_axes(**series)),
            _layer("spans").mark_rect(clip=True, opacity=0.07).encode(x="x:Q", x2="x2", fill=_own("colour")),
            _layer("rules").mark_rule(strokeDash=dash, opacity=0.75).encode(x="x:Q", stroke=_own("colour")),
            _layer("bands").mark_area(clip=True, opacity=0.16).encode(x="x:Q", y="y:Q", y2="y2", **series),
            _layer("lines").mark_line(strokeDash=dash, strokeWidth=width, **line).encode(x="x:Q", y="y:Q", **series),
            _layer("dots")
            .mark_point(filled=True, opacity=1, size=alt.ExprRef("datum.size"))
            .encode(shape=_own("shape"), **point),
            _layer("clipped").mark_point(filled=True, opacity=1, size=60).encode(shape=_own("shape"), **point),
            _layer("rings")
            .mark_point(size=170, opacity=1, strokeWidth=1.5, stroke="var(--ink)")
            .encode(x="x:Q", y="y:Q"),
            _labels("labels"),
        ]
    )


def _scatter() -> alt.LayerChart:
    frontier = _layer("frontier").mark_line(
        interpolate="step-after", color="var(--muted)", strokeWidth=1, strokeDash=[4, 3]
    )
    points = _layer("points").mark_point(filled=True, size=64, opacity=0.85, cursor="pointer")
    return alt.LayerChart(
        layer=[
            frontier.encode(**_axes()),
            points.encode(x="x:Q", y="y:Q", color=_LABELLED, shape=_own("shape")),
        ]
    )


def _parallel() -> alt.LayerChart:
    """An axis for each setting stands at x = 0, 1, 2 …, and runs from y = 0 to 1."""
    position = _axes()
    position["x"]["axis"] = position["y"]["axis"] = None
    paths = _layer("paths").mark_line(strokeWidth=alt.ExprRef("datum.width"), opacity=0.8, cursor="pointer")
    return alt.LayerChart(
        layer=[
            _layer("axes").mark_rule(color="var(--rule-strong)").encode(y2="y2", **position),
            paths.encode(x="x:Q", y="y:Q", detail="key:N", color=_LABELLED),
            _labels("labels"),
        ]
    )


def _finish(chart: alt.LayerChart) -> dict[str, Any]:
    domains = [alt.param(name=f"{axis}Domain", value=[0, 1]) for axis in "xy"]
    text = {"labelColor": "var(--muted)", "titleColor": "var(--muted)", "labelFontSize": 11, "titleFontSize": 11}
    lines = {"gridColor": "var(--rule)", "domainColor": "var(--rule-strong)", "tickColor": "var(--rule-strong)"}
    spec: dict[str, Any] = (
        chart.add_params(*domains)
        .properties(width=640, height=300, padding=_PADDING, autosize=alt.AutoSizeParams(type="none"))
        .configure(background="transparent", font="system-ui, sans-serif", aria=False)
        .configure_view(stroke=None)
        .configure_axis(
            titleFontWeight="normal", labelPadding=5, labelOverlap="greedy", labelSeparation=4, **text, **lines
        )
        .configure_legend(
            disable=True,
            orient="bottom",
            columns=4,
            labelLimit=260,
            labelFontSize=12,
            labelColor="var(--ink)",
            symbolOpacity=1,
        )
        .configure_title(anchor="start", color="var(--ink)", fontSize=14, offset=14)
        .to_dict()
    )
    return spec
