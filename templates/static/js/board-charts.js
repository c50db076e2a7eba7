// A board's charts: its curves, the score against each setting and against cost, and parallel coordinates.
(() => {
  "use strict";
  const { Chart, CurvePointer, CurveScene, element, look, number, pointAtRuns, series, swatch } = TrainerReport;
  const LEADERS = 4;
  const MOST_SCATTERS = 6;
  const MOST_AXES = 7;
  const CROWD = { colour: "var(--crowd)", shape: "circle", label: "Other runs" };

  const lookOf = (board, { group }) =>
    group < LEADERS ? { ...look(group), label: `#${board.groups[group].rank} ${board.groups[group].name}` } : CROWD;
  const isRate = (name) => /\blr\b/.test(name);
  const shown = (value, name) =>
    typeof value !== "number"
      ? String(value)
      : value && Math.abs(value) < (isRate(name) ? 1 : 0.01)
        ? value.toExponential(2).replace(/\.?0*e/, "e")
        : String(Number(value.toPrecision(4)));
  const shortened = (text, most) =>
    text.length > most ? `${text.slice(0, Math.ceil(most / 2) - 1)}…${text.slice(-Math.floor(most / 2))}` : text;
  const tipOf = (board, run, ...rows) => ({
    page: run.page,
    tip: [[run.name, ""], [board.label, number(run.score)], ...rows],
  });
  const scoreDomain = (board) => series.padded(series.extent(board.runs.map(({ score }) => score)), false, 0.1);

  function addFigure(container, title, description, wide, ...keys) {
    const caption = element("figcaption", {}, element("b", {}, title), ...keys);
    const parts = [
      caption,
      element("div", { className: "plot" }),
      element("p", { className: "described" }, description),
    ];
    return container.appendChild(element("figure", { className: wide ? "chart wide" : "chart" }, ...parts));
  }

  function addCurves(container, board) {
    const runs = board.runs.filter(({ curve }) => curve);
    const lines = runs.map((run, i) => {
      const [leads, first] = [run.group < LEADERS, runs[i - 1]?.group !== run.group];
      const { steps: xs, values: ys, range } = run.curve;
      const tag = leads && first ? String(board.groups[run.group].rank) : undefined;
      return {
        ...lookOf(board, run),
        key: run.page,
        name: run.name,
        xs,
        ys,
        range,
        tag,
        style: board.dots ? "dots" : "exact",
        width: leads ? 1.5 : 1,
        dotSize: leads ? 18 : 0,
      };
    });
    const legend = [...new Map(lines.map((line) => [line.label, line])).values()];
    const keys = legend.map((line) => element("span", { className: "key" }, swatch(line), line.label));
    const figure = addFigure(
      container,
      `${board.title} by step`,
      `The ${board.label} of ${runs.length} runs by step. The table above has their scores.`,
      true,
      ...keys,
    );
    const view = { x: "step" };
    lines.reverse(); // leaders are drawn last, on top
    const chart = new Chart(figure, "curves", (size) => {
      const scene = new CurveScene(lines, view, size);
      const sampled =
        runs.length < board.runs.length
          ? ` The leaders and an even sample: ${runs.length} of ${board.runs.length.toLocaleString("en")} runs.`
          : "";
      scene.remark +=
        sampled +
        (board.dots ? "" : " Each point is the mean of a stretch of steps.") +
        (view.zoom ? " Double-click to zoom out." : "");
      return scene;
    });
    new CurvePointer(chart, { zoom: (zoom) => Object.assign(view, { zoom }) && chart.update() });
  }

  /** Where a setting's values lie on an axis: by size (on a log scale for a rate, or a wide range), or as names. */
  function axisOf(name, values) {
    const distinct = [...new Set(values.filter((value) => value !== null))];
    if (!distinct.every((value) => typeof value === "number")) {
      distinct.sort();
      return {
        distinct,
        named: true,
        place: (value) => distinct.indexOf(value),
        domain: [-0.5, distinct.length - 0.5],
      };
    }
    const [low, high] = series.extent(distinct.sort((a, b) => a - b));
    const log = low > 0 && (isRate(name) || high / low >= 30);
    return { distinct, log, place: (value) => value, domain: series.padded([low, high], log, 0.1) };
  }

  function addScatter(container, board, name, values, withFrontier) {
    const axis = axisOf(name, values);
    const points = board.runs.flatMap((run, i) =>
      values[i] === null
        ? []
        : [
            {
              ...lookOf(board, run),
              ...tipOf(board, run, [name, shown(values[i], name)]),
              x: axis.place(values[i]),
              y: run.score,
            },
          ],
    );
    const sign = board.direction === "max" ? 1 : -1;
    const frontier = [];
    for (const point of withFrontier ? points.toSorted((a, b) => a.x - b.x || sign * (b.y - a.y)) : []) {
      if (!frontier.length || sign * point.y > sign * frontier.at(-1).y) frontier.push({ x: point.x, y: point.y });
    }
    if (frontier.length) frontier.push({ x: axis.domain[1], y: frontier.at(-1).y });
    const description = `The ${board.label} of ${points.length} runs against ${name}. The best of them has ${name} ${points[0].tip[2][1]}.`;
    const chart = new Chart(
      addFigure(container, `${board.title} by ${name.replace(/ \(.*/, "")}`, description, false),
      "scatter",
      ({ width }) => {
        const ticked = axis.named || (!withFrontier && axis.distinct.length <= 8);
        const texts = axis.distinct.map((value) =>
          shortened(shown(value, name), Math.max(8, Math.floor(width / 6.5 / axis.distinct.length))),
        );
        const ticks = axis.distinct.map(axis.place);
        return {
          datasets: { points: points.toReversed(), frontier },
          xDomain: axis.domain,
          yDomain: scoreDomain(board),
          x: {
            scale: { type: axis.log ? "log" : "linear" },
            axis: {
              title: axis.log ? `${name}, log scale` : name,
              ...(ticked && {
                values: ticks,
                tickCount: 50,
                labelExpr: `${JSON.stringify(texts)}[indexof(${JSON.stringify(ticks)}, datum.value)]`,
              }),
            },
          },
          remark: withFrontier ? "The dashed frontier is the best score at that cost or less." : "",
        };
      },
    );
    pointAtRuns(chart);
  }

  function addParallel(container, board, columns) {
    const axes = [
      ...columns.slice(0, MOST_AXES),
      { name: board.label, values: board.runs.map(({ score }) => score) },
    ].map(({ name, values }) => {
      const { distinct, place, log } = axisOf(name, values);
      const scaled = (value) => (log ? Math.log(value) : place(value));
      const [low, high] = series.extent(distinct.map(scaled));
      return {
        name,
        values,
        distinct,
        height: (value) => (value === null ? null : high > low ? (scaled(value) - low) / (high - low) : 0.5),
      };
    });
    const paths = board.runs.toReversed().flatMap((run, back) => {
      const i = board.runs.length - 1 - back;
      const tip = tipOf(
        board,
        run,
        ...axes.slice(0, -1).map(({ name, values }) => [name, shown(values[i] ?? "unknown", name)]),
      );
      return axes.map((axis, x) => ({
        ...tip,
        key: run.page,
        colour: lookOf(board, run).colour,
        width: run.group < LEADERS ? 2 : 1,
        x,
        y: axis.height(axis.values[i]),
      }));
    });
    const description = `Each run as a line through its ${axes.map(({ name }) => name).join(", ")}. The table above has the same values.`;
    const chart = new Chart(
      addFigure(container, "All settings at once", description, true),
      "parallel",
      ({ width, height }) => {
        const room = Math.max(6, Math.floor(width / 7 / axes.length));
        const labels = axes.flatMap((axis, x) => {
          const spaced = [];
          for (const value of axis.distinct.toReversed()) {
            const gap = spaced.length ? (axis.height(spaced.at(-1)) - axis.height(value)) * height : Infinity;
            if (gap >= (axis.distinct.length > 8 ? 45 : 16)) spaced.push(value);
          }
          const ticks = spaced.map((value) => ({
            x,
            y: axis.height(value),
            text: shortened(shown(value, axis.name), room),
            colour: "var(--muted)",
            align: x === axes.length - 1 ? "left" : "right",
            dx: x === axes.length - 1 ? 5 : -5,
            dy: 0,
          }));
          return [
            ...ticks,
            { x, y: 0, text: shortened(axis.name, room), colour: "var(--ink)", align: "center", dx: 0, dy: 20 },
          ];
        });
        return {
          datasets: { paths, labels, axes: axes.map((_, x) => ({ x, y: 0, y2: 1 })) },
          xDomain: [-0.3, axes.length - 0.85],
          yDomain: [0, 1],
        };
      },
    );
    pointAtRuns(chart);
  }

  function cost(runs) {
    const varies = (key) => runs.every((run) => run[key]) && new Set(runs.map((run) => run[key])).size > 1;
    if (!varies("time") && varies("compute"))
      return { name: "compute (FLOPs)", values: runs.map((run) => run.compute) };
    const longest = series.extent(runs.map((run) => run.time))[1];
    const [unit, seconds] = longest > 7200 ? ["hours", 3600] : longest > 180 ? ["minutes", 60] : ["seconds", 1];
    return { name: `time (${unit})`, values: runs.map((run) => run.time && run.time / seconds) };
  }

  TrainerReport.addBoardCharts = (container, board) => {
    const varies = ({ values }) => new Set(values.filter((value) => value !== null)).size > 1;
    const columns = board.settings
      .map((name, i) => ({ name, values: board.runs.map((run) => run.settings[i]) }))
      .filter(varies);
    addCurves(container, board);
    if (board.runs.length < 3) return;
    for (const { name, values } of columns.slice(0, MOST_SCATTERS)) addScatter(container, board, name, values, false);
    for (const { name, values } of [cost(board.runs)].filter(varies)) addScatter(container, board, name, values, true);
    if (columns.length >= 3) addParallel(container, board, columns);
  };
})();
