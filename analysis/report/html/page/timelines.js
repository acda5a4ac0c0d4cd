// The leading links of one simulation, over time.

const endOf = (view) => view.times_us[view.times_us.length - 1];
const timeAxis = (view) => linearAxis('Simulated time', timeText, {max: endOf(view)});

// Round times, each as its share of `end` and its text.
function timeTicks(end) {
  const power = 10 ** Math.floor(Math.log10(end / 10));
  const step = [2, 5, 10].map((lead) => lead * power).find((each) => end / each <= 10);
  return range(10).map((i) => [i * step / end, timeText(i * step)]);
}

function leadingHistories(view, key, most) {
  const valueOf = (history) => view[key][history.link];
  return descending(view.histories.filter((history) => valueOf(history) > 0), valueOf).slice(0, most);
}

// Curves that would hide one another are drawn once.
function leadingCurves(view, key, nameOf) {
  const alike = [...groupBy(leadingHistories(view, key, Infinity), (history) => history[key].join()).values()];
  return alike.slice(0, 4).map(([history, ...others]) => (
      {values: history[key], label: nameOf(history.link) + (others.length > 0 ? ' and others' : '')}));
}

// A link is either sending or idle, so its load only reads as a curve over longer intervals.
function loadTimeline(cabling, view) {
  const startOf = (i) => view.times_us[i - 1] ?? 0;
  const series = leadingCurves(view, 'load', (link) => cabling.linkName(link)).map(({label, values: load}) => {
    const points = runsOf(range(load.length), 48).flatMap((run) => {
      const [start, end] = [startOf(run[0]), view.times_us[run[run.length - 1]]];
      const busy = run.reduce((sum, i) => sum + shareOf(load[i]) * (view.times_us[i] - startOf(i)), 0);
      return [start, end].map((x) => ({x, y: busy / (end - start)}));
    });
    return {label, points, line: true, width: 1.5};
  });
  return figure('Busiest links over time', 'share of the time spent sending',
                lineChart(series, timeAxis(view), linearAxis('', percent, {max: 1}), 290));
}

// Nothing is sampled while nothing happens, so the sample that ends a long gap holds for all of it. A slope
// would show a queue that drains for the whole of a timeout.
function queueTimeline(cabling, view) {
  const series = leadingCurves(view, 'backlog', (link) => cabling.queueName(link)).map(({label, values}) => {
    const points = values.flatMap((bytes, i) => {
      const [start, end] = [view.times_us[i - 1] ?? 0, view.times_us[i]];
      return (i > 0 && end - start > endOf(view) / 20 ? [start, end] : [end]).map((x) => ({x, y: bytes / 1024}));
    });
    return {label, points, line: true, width: 1.5};
  });
  return figure('Deepest queues over time', 'sampled', lineChart(series, timeAxis(view), linearAxis('KiB', digits), 290));
}

// A row for each link, in the order of the samples in which they were first stopped: that shows pauses spreading.
function pauseTimeline(cabling, view, measure) {
  const histories = descending(
      leadingHistories(view, 'blocked', 16), ({blocked}) => -blocked.findIndex((value) => value > 0));
  const starts = [0, ...view.times_us];
  const scale = colourScale(REDS, 1e4, measure.scale.text);
  const cells = histories.flatMap(({link, blocked}, row) => blocked.map((value, column) => (
      {row, column, value, title: `${cabling.linkName(link)} at ${timeText(starts[column])}`})));
  const map = heatMap({
    rows: histories.map(({link}) => cabling.linkName(link)),
    columns: view.times_us,
    edges: starts.map((time) => time / endOf(view)),
    ticks: timeTicks(endOf(view)),
    cells,
    scale,
    width: FULL_WIDTH,
  });
  const stopped = view.blocked.filter((value) => value > 0).length;
  const caption = stopped > histories.length ? `the ${histories.length} most stopped of ${whole(stopped)} links` : '';
  return figure(`${measure.title}, link by link`, caption, map, scale.legend());
}

function timelines(cabling, view, measures) {
  const blocked = measures.find(({key}) => key === 'blocked');
  return [
    columns(view.load && loadTimeline(cabling, view), view.backlog && queueTimeline(cabling, view)),
    blocked && pauseTimeline(cabling, view, blocked),
  ];
}
