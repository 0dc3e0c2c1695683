"""Vega-Lite specifications of a run's charts, shared by the browser and SVG, PNG and PDF export."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial
from importlib.metadata import version
from typing import Any

import numpy as np
lazy import vl_convert

from analysis.cache import get_or_compute
from analysis.models import Run, StoredTable
from analysis.reports.rendering import render_spec
from analysis.reports.tables import RowLinks
from corpus.jobs.executor import call_isolated

MAX_MATRIX_SIDE = 120


def build_chart_rows(table: StoredTable) -> list[dict[str, Any]]:
    """Return one dictionary per row or, for a matrix, per cell.

    A matrix with more than `MAX_MATRIX_SIDE` rows or columns is averaged in blocks.
    """
    if table.index is None:
        return [dict(zip(table.columns, row, strict=True)) for row in table.get_rows()]
    cells, names = table.to_array(), [table.index, table.columns]
    for axis in (0, 1):
        if (size := len(names[axis])) > MAX_MATRIX_SIDE:
            edges = np.linspace(0, size, MAX_MATRIX_SIDE + 1).astype(int)
            sums = np.add.reduceat(cells.astype(float), edges[:-1], axis)
            cells = sums / np.expand_dims(np.diff(edges), 1 - axis)
            names[axis] = [
                names[axis][start] + f" +{stop - start - 1}" * (stop - start > 1)
                for start, stop in zip(edges[:-1].tolist(), edges[1:].tolist(), strict=True)
            ]
    return [
        {"row": row, "column": column, "value": None if value != value else value}
        for row, values in zip(names[0], cells.tolist(), strict=True)
        for column, value in zip(names[1], values, strict=True)
    ]


# Paul Tol's colour-blind-safe palette. The colour and shape counts are coprime, so points are
# distinguishable in up to 56 classes, and in greyscale.
COLOURS = ["#0077bb", "#cc3311", "#009988", "#ee7733", "#332288", "#aa4499", "#999933", "#555555"]
SHAPES = ["circle", "square", "triangle-up", "diamond", "cross", "triangle-down", "triangle-left"]


def build_scales(run: Run, chart_index: int, colour: str) -> dict[str, dict[str, list[Any]]]:
    """Return the colour and shape scales of one chart, consistent with the run's other charts."""
    layers = list(_iter_coloured_layers(run, colour))
    columns = {column for index, column, _ in layers if index == chart_index}
    names = dict.fromkeys(
        name for index, _, values in layers if index == chart_index for name in values
    )
    related = dict.fromkeys(
        name
        for _, column, values in layers
        if column in columns or not names.keys().isdisjoint(values)
        for name in values
    )
    palette_indices = {name: index for index, name in enumerate(related) if name in names}
    colour_count = len({index % len(COLOURS) for index in palette_indices.values()})
    if colour_count < min(len(names), len(COLOURS)):
        # Distinct colours within this chart take precedence over consistency between charts.
        palette_indices = {name: index for index, name in enumerate(names)}
    return {
        channel: {
            "domain": list(palette_indices),
            "range": [styles[n % len(styles)] for n in palette_indices.values()],
        }
        for channel, styles in (("color", COLOURS), ("shape", SHAPES))
    }


def get_colour_column(
    chart: dict[str, Any], layer: dict[str, Any], columns: Any, colour: str
) -> Any:
    """Return `colour` if the layer supports it, else the layer's default column or None."""
    is_available = layer["colour"] and colour in chart["colours"] and colour in columns
    return colour if is_available else layer["colour"]


def _iter_coloured_layers(run: Run, colour: str) -> Iterator[tuple[int, str, list[Any]]]:
    """Yield each coloured layer's chart index, colour column and the values of that column."""
    coloured_layers = [
        (chart_index, chart, layer)
        for chart_index, chart in enumerate(run.charts)
        for layer in chart["layers"]
        if layer["colour"]
    ]
    stored_tables = run.tables.filter(name__in=[layer["table"] for _, _, layer in coloured_layers])
    tables = {table.name: table for table in stored_tables if table.index is None}
    for chart_index, chart, layer in coloured_layers:
        if table := tables.get(layer["table"]):
            column = get_colour_column(chart, layer, table.columns, colour)
            if column in table.columns:
                yield chart_index, column, table.to_array()[:, table.columns.index(column)].tolist()


WIDTH, HEIGHT, ROW_HEIGHT, MAX_CELL_SIZE, CHARACTER_WIDTH = 640, 340, 18, 48, 8
TREE_LEVEL_WIDTH = 190
CONFIG = {
    "background": "white",
    "padding": 12,
    "font": "Liberation Sans, Arial, Helvetica, sans-serif",
    "view": {"stroke": None},
    "mark": {"color": COLOURS[0]},
    "point": {"filled": True, "size": 70, "opacity": 0.85},
    "rule": {"color": "#555555"},
    "text": {"color": "#222222"},
    "axis": {"labelFontSize": 11, "titleFontSize": 12, "labelLimit": 240, "gridColor": "#eeeeee"},
    "axisQuantitative": {"labelSeparation": 6, "format": "~f"},
    "legend": {"labelFontSize": 11, "labelLimit": 220, "symbolLimit": 56},
    "title": {"anchor": "start", "fontSize": 14, "limit": 900},
}


@dataclass
class _ChartData:
    rows: list[dict[str, Any]]

    @cached_property
    def fields(self) -> dict[str, str]:
        """Map columns to safe field names, since Vega-Lite parses dots and brackets in them."""
        return {
            column: column if re.fullmatch(r"[a-z][a-z0-9_ ]*", column) else f"Field{index}"
            for index, column in enumerate(self.rows[0] if self.rows else ())
        }

    def get_values(self, column: str) -> list[Any]:
        return [row[column] for row in self.rows if row[column] is not None]

    def is_numeric(self, column: str) -> bool:
        return {type(value) for value in self.get_values(column)} <= {int, float}

    def build_channel(self, column: str) -> dict[str, Any]:
        definition = {"field": self.fields[column], "title": _format_title(column)}
        if self.is_numeric(column):
            return definition | {"type": "quantitative"}
        return definition | {"type": "nominal", "sort": None}

    def build_dataset(self, links: RowLinks | None) -> list[dict[str, Any]]:
        rows = [{self.fields[column]: value for column, value in row.items()} for row in self.rows]
        if links and self.is_linked:
            for row in rows:
                row["Link"] = links.get_work_url(row) or links.get_feature_url(row) or ""
        return rows

    @property
    def is_linked(self) -> bool:
        return bool({"work", "feature"} & self.fields.keys())


def _format_title(column: str) -> str:
    return column[:1].upper() + column[1:].replace("_", " ")


def build_chart_spec(
    run: Run, chart_index: int, colour: str = "", interactive: bool = False
) -> dict[str, Any]:
    """Return the specification of `run.charts[chart_index]`, coloured by the column `colour`."""
    chart = run.charts[chart_index]
    stored_tables = run.tables.filter(name__in=[layer["table"] for layer in chart["layers"]])
    data = {table.name: _ChartData(build_chart_rows(table)) for table in stored_tables}
    palette = build_scales(run, chart_index, colour)
    layers = []
    for layer in chart["layers"]:
        table = data[layer["table"]]
        layer = layer | {"colour": get_colour_column(chart, layer, table.fields, colour)}
        if table.rows:
            layers.append(_build_layer(layer, table, chart, palette, interactive))
    links = RowLinks(run) if interactive else None
    if interactive and (zoom_layer := next(filter(_can_zoom, layers), None)):
        selection = {"type": "interval", "zoom": "wheel![event.shiftKey]"}
        zoom_layer["params"] = [{"name": "zoom", "select": selection, "bind": "scales"}]
        for layer in layers:
            layer["mark"]["clip"] = layer["mark"]["type"] == "point"
    return {
        "title": None if interactive else chart["title"],
        "description": chart["title"],
        "datasets": {name: table.build_dataset(links) for name, table in data.items()},
        "layer": layers or [{"data": {"values": []}, "mark": "point"}],
        "config": CONFIG,
        **_compute_chart_size(chart, data),
    }


def _build_layer(
    layer: dict[str, Any],
    data: _ChartData,
    chart: dict[str, Any],
    palette: dict[str, Any],
    interactive: bool,
) -> dict[str, Any]:
    encoding: dict[str, Any] = {}
    for axis in ("x", "y"):
        if layer[axis]:
            encoding[axis] = _build_position_channel(data, layer, axis, chart)
        if layer[f"{axis}2"]:
            encoding[f"{axis}2"] = {"field": data.fields[layer[f"{axis}2"]]}
    if layer["colour"]:
        encoding |= _build_colour_channels(data, layer, palette)
    for layer_key, channel_name in (("size", "size"), ("text", "text"), ("series", "detail")):
        if layer[layer_key]:
            encoding[channel_name] = data.build_channel(layer[layer_key])
            encoding[channel_name].pop("sort", None)
    if layer["text"] and data.is_numeric(layer["text"]):
        encoding["text"]["format"] = ".4~r"
    if layer["size"] and layer["mark"] in ("rule", "line"):
        encoding["size"] |= {"scale": {"range": [0.5, 4]}, "legend": None}
    if interactive and layer["mark"] not in ("line", "area"):
        encoding["tooltip"] = [
            data.build_channel(column) | ({"format": ".6~r"} if data.is_numeric(column) else {})
            for column in list(data.fields)[:12]
            if column != "work"
        ]
        if data.is_linked:
            encoding["href"] = {"field": "Link"}
    mark = {"type": layer["mark"], "aria": len(data.rows) <= 500} | layer["style"]
    return {"data": {"name": layer["table"]}, "mark": mark, "encoding": encoding}


def _build_position_channel(
    data: _ChartData, layer: dict[str, Any], axis: str, chart: dict[str, Any]
) -> dict[str, Any]:
    channel = data.build_channel(layer[axis])
    first_layer = next(other for other in chart["layers"] if other[axis])
    if channel["type"] == "nominal":
        names = set(data.get_values(layer[axis]))
        is_crowded = len(names) > 40
        # Vega wrongly detects overlap between rotated labels, and would hide every second one.
        labels: dict[str, Any] = {"labelOverlap": is_crowded}
        if is_crowded:
            labels["labelFontSize"] = 8
        if layer[axis] == "feature":  # quoted, since a feature may be a single comma
            labels["labelExpr"] = "'“' + datum.label + '”'"
        if axis == "x" and not is_crowded:
            is_grid = any(other["mark"] == "rect" for other in chart["layers"])
            available_width = min(WIDTH / len(names), MAX_CELL_SIZE if is_grid else WIDTH)
            labels_fit = all(CHARACTER_WIDTH * len(str(name)) <= available_width for name in names)
            labels["labelAngle"] = 0 if labels_fit else -45
        channel |= {"title": None, "axis": labels}
    else:
        # Layers share an axis, whose default title would concatenate their titles.
        channel |= {
            "scale": _build_axis_scale(chart, axis),
            "title": _format_title(first_layer[axis]),
        }
    for name, value in chart[axis].items():
        is_mergeable = isinstance(value, dict) and isinstance(channel.get(name), dict)
        channel[name] = channel[name] | value if is_mergeable else value
    if (channel.get("axis") or {}).get("format") == "d":
        # In a short range, a tick between two years would duplicate a label.
        channel["axis"] = channel["axis"] | {"labelExpr": "datum.value % 1 ? '' : datum.label"}
    return channel


def _build_axis_scale(chart: dict[str, Any], axis: str) -> dict[str, Any]:
    layers, custom_scale = chart["layers"], chart[axis].get("scale", {})
    if any(other["mark"] in ("bar", "area") and not other[f"{axis}2"] for other in layers):
        return {}
    scale: dict[str, Any] = {} if custom_scale.get("type") == "log" else {"zero": False}
    if "domain" not in custom_scale and any(other["mark"] == "point" for other in layers):
        scale |= {"padding": 14, "nice": False}  # avoids clipping the outermost points
    return scale


def _build_colour_channels(
    data: _ChartData, layer: dict[str, Any], palette: dict[str, Any]
) -> dict[str, Any]:
    channel = data.build_channel(layer["colour"])
    if channel["type"] == "quantitative":
        legend = {"format": "~f"} | ({"title": None} if layer["colour"] == "value" else {})
        return {"color": channel | {"scale": {"scheme": "viridis"}, "legend": legend}}
    class_count = len(palette["color"]["domain"])
    channel["legend"] = {"orient": "bottom", "columns": 3} if class_count > 20 else {}
    if class_count > 56:
        channel["legend"] = None
    has_points = layer["mark"] == "point" or layer["style"].get("point")
    channel_names = ("color", "shape") if has_points else ("color",)
    return {name: channel | {"scale": palette[name]} for name in channel_names}


def _can_zoom(layer: dict[str, Any]) -> bool:
    axes = [layer["encoding"].get(axis, {}).get("type") for axis in ("x", "y")]
    return layer["mark"]["type"] == "point" and axes == ["quantitative"] * 2


def is_regression_tree(chart: dict[str, Any]) -> bool:
    return any(layer["table"] == "tree_nodes" for layer in chart["layers"])


def _compute_chart_size(chart: dict[str, Any], data: dict[str, _ChartData]) -> dict[str, int]:
    """Return a width and height that fit every category, up to the page size."""

    def count_categories(axis: str) -> int:
        columns = [(data[layer["table"]], layer[axis]) for layer in chart["layers"] if layer[axis]]
        categories = {
            value
            for table, column in columns
            if table.rows and not table.is_numeric(column)
            for value in table.get_values(column)
        }
        return len(categories and chart[axis].get("scale", {}).get("domain", categories))

    column_count, row_count = count_categories("x"), count_categories("y")
    if column_count and row_count:
        cell_size = max(9, min(MAX_CELL_SIZE, WIDTH // max(column_count, row_count)))
        return {
            "width": cell_size * column_count,
            "height": chart["height"] or cell_size * row_count,
        }
    height = min(max(ROW_HEIGHT * row_count, 90), 1400) if row_count else HEIGHT
    width = WIDTH
    if is_regression_tree(chart):  # its x axis counts levels
        width = min(WIDTH, int(TREE_LEVEL_WIDTH * chart["x"]["scale"]["domain"][1]))
    return {"width": width, "height": chart["height"] or height}


@cache
def get_browser_script() -> str:
    """Return the Vega bundle of vl-convert, so that pages and downloads render identically."""
    bundle: Callable[..., str] = vl_convert.javascript_bundle  # its stub lacks the defaults
    # Bundling holds the GIL for two seconds, which would block every other request.
    compute = partial(call_isolated, "Bundling the chart script", bundle)
    return get_or_compute(("vega.js", version("vl-convert-python")), compute)


def render_chart(run: Run, chart_index: int, image_format: str, colour: str = "") -> bytes:
    spec = build_chart_spec(run, chart_index, colour)
    return call_isolated("Rendering the chart", partial(render_spec, spec, image_format))
