// What the links did in one simulation.

const FULL_WIDTH = 1100;
const HALF_WIDTH = 540;
const shareOf = (tenThousandths) => known(tenThousandths) ? tenThousandths / 1e4 : null;

// Those that are not zero on every link, each {key, title, caption, values, scale}.
function measuresOf(view, credits) {
  const share = (value) => known(value) ? percent(shareOf(value)) : 'not simulated';
  const waiting = credits ? 'Waiting for credits' : 'Pause time';
  return [
    ['load', 'Load', 'share of the time spent sending', share],
    ['blocked', waiting, `share of the time for which the sender was ${credits ? 'short of them, sending or not' : 'stopped'}`, share],
    ['backlog', 'Deepest queue', 'at the sending switch port; for a NIC, its receive buffer', sizeText],
    ['marks', 'ECN marks', 'packets', whole],
    ['lost', 'Frames lost', 'on the link, or dropped on arrival', whole],
  ].filter(([key]) => view[key]).map(([key, title, caption, text]) => {
    // A scale that ended at the worst link would paint the briefest pause as darkly as a storm.
    const top = Math.max(largest(view[key]), key === 'blocked' ? 2500 : 0);
    const scale = key === 'load' ? colourScale(BLUES, 1e4, text) : colourScale(REDS, top, text);
    return {key, title, caption, values: view[key], scale};
  });
}

const legendOf = ({values, scale}) => scale.legend(!values.every(known) && 'not simulated');

// Says what was simulated, since that may be less than the whole operation.
function coverageText(view, method) {
  const part = method?.extrapolated;
  return [
    `These figures cover the ${timeText(endOf(view))} that were simulated`,
    method?.probes > 0 && ' in one probe: of the calls between hosts that take longest, on the groups that stood for the rest',
    part ? `: ${whole(part.simulated)} of the operation's ${whole(part.of)} ${part.unit}, start and end included. ` : '. ',
    method?.rails_as_one > 1 && `One rail stood for all ${method.rails_as_one}. `,
    method?.skipped_iterations > 0 && `${counted(method.skipped_iterations, 'later iteration')} did not need simulating. `,
    view.not_simulated > 0 && 'A link that was left out shows the one that stood for it, where that is known. ',
    (part || view.not_simulated > 0 || method?.skipped_iterations > 0 || method?.probes > 0) &&
        ['For every packet on every link, use ', el('code', '--fidelity packet'), '.'],
  ];
}

// Links whose figures read the same share a row.
function linkTable(cabling, measures) {
  const figuresOf = (link) => measures.map(({values, scale}) => scale.text(values[link])).join() + cabling.gbps[link];
  const used = cabling.links.filter((link) => measures.some(({values}) => values[link] > 0));
  const rows = [...groupBy(used, figuresOf).values()];
  const leaders = ({values}) => descending(rows, ([link]) => values[link])
      .slice(0, Math.ceil(8 / measures.length) + 1).filter(([link]) => values[link] > 0);
  const fields = {
    'Link': ([link, ...others]) =>
        [cabling.linkName(link), others.length > 0 && el('span.note', `  and ${whole(others.length)} like it`)],
    '>Gb/s': ([link]) => digits(cabling.gbps[link]),
  };
  for (const {title, values, scale} of measures) fields[`>${title}`] = ([link]) => scale.text(values[link]);
  return table(distinct(measures.flatMap(leaders)), fields);
}

function fabricView(cabling, view, method, credits) {
  const measures = measuresOf(view, credits);
  const coverage = note(coverageText(view, method));
  if (measures.length === 0) return [coverage, el('p', 'Nothing crossed the fabric.')];

  const mapped = measures.filter(({key}) => ['load', 'blocked', 'lost'].includes(key));
  const width = mapped.length > 1 ? HALF_WIDTH : FULL_WIDTH;
  const maps = mapped.map((measure) => figure(
      measure.title, measure.caption, topologyMap(cabling, measure.values, measure.scale, width), legendOf(measure)));
  const calm = !view.blocked && (credits ? ' No link waited for credits.' : ' No link was paused.');
  const grids = cabling.links.length > 96 && cabling.levels.length > 1 && [
    el('h3', 'Every link'),
    chooser('Colour by', measures.map(({title}) => title), view.blocked && view.load ? 1 : 0, (index) => [
      linkGrids(cabling, measures[index].values, measures[index].scale, HALF_WIDTH),
      legendOf(measures[index]),
    ]),
  ];
  return [
    columns(maps),
    note('Each half of a line shows what its end sends; several links on one line show their worst.', calm, ' ',
         coverageText(view, method)),
    timelines(cabling, view, measures),
    grids,
    el('h3', 'Links that stand out'),
    linkTable(cabling, measures),
  ];
}

function fabricSection(cabling, details, {points, step}) {
  if (details.views.length === 0) return null;
  const pointOf = (view) => points?.[view.point];
  const views = descending(details.views, (view) => -(pointOf(view)?.bytes ?? 0));
  const labels = views.map((view) => sizeText(pointOf(view)?.bytes) + (pointOf(view)?.time_us === null ? ' (failed)' : ''));
  const draw = (index) =>
      fabricView(cabling, views[index], (step ?? pointOf(views[index]))?.method, details.cluster.type === 'infiniband');
  const only = views.length === 1 && points ? ` at ${labels[0]}` : '';
  const menu = chooser('Message size', labels, views.indexOf(details.views[0]), draw);
  return fill(section(`The fabric${only}`, menu), {id: 'fabric'}, []);
}
